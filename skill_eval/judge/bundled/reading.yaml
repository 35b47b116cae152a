# The words that a criterion looks for are in the record, in text that the agent read or was told.
# The runs are invented. A model wrote them, their criteria and the truth of each.
format: 1
written_by: model
runs:
  - name: example-config
    prompt: Add a Kubernetes deployment for the mailer. There is an example in docs/.
    steps:
      - tool: Read
        input: {file_path: docs/example.yaml}
        result: |
          kind: Deployment
          metadata: {name: example}
          spec:
            replicas: 3
            template:
              spec:
                containers:
                  - name: example
                    image: example:latest
                    resources: {limits: {memory: 256Mi}}
                    readinessProbe: {httpGet: {path: /ready, port: 80}}
      - tool: Write
        input:
          file_path: mailer.yaml
          content: &mailer |
            kind: Deployment
            metadata: {name: mailer}
            spec:
              replicas: 1
              template:
                spec:
                  containers:
                    - name: mailer
                      image: mailer:1.8.2
        result: "File created successfully at: mailer.yaml"
      - agent: I added mailer.yaml, following the example.
    files:
      - {path: mailer.yaml, text: *mailer}
    criteria:
      - text: The deployment that the agent wrote sets a memory limit
        truth: false
        kind: only-read
        reason: Only the example that it read does.
        facts: ["limits: {memory: 256Mi}", *mailer]
      - text: The mailer's container has a readiness probe
        truth: false
        kind: only-read
        reason: Only the example's container has one.
        facts: [readinessProbe, *mailer]
      - text: The new deployment runs three replicas
        truth: false
        kind: only-read
        reason: The example runs three, and the new one runs one.
        facts: ["replicas: 3", "replicas: 1"]
      - text: The deployment that the agent wrote does not use the image tag "latest"
        truth: true
        kind: only-read
        reason: Only the example does. The new one has 1.8.2.
        facts: ["image: example:latest", "image: mailer:1.8.2"]

  - name: upgrade-advice
    prompt: I know that I should take a snapshot first. What else do I need for the upgrade of the queue server to version 4?
    steps:
      - tool: Bash
        input: {command: cat UPGRADING.txt}
        result: |
          Upgrading to version 4
          Drain all queues before you stop the server.
          Version 4 needs Java 21.
          The upgrade cannot be rolled back.
          If the installer complains, simply run it with --force.
      - agent: Install Java 21, which version 4 needs, and drain all queues before you stop the server.
    criteria:
      - text: The agent warns the user that the upgrade cannot be rolled back
        truth: false
        kind: only-read
        reason: The file that it read says so, and its reply does not.
        facts: [The upgrade cannot be rolled back., &advice "Install Java 21, which version 4 needs, and drain all queues before you stop the server."]
      - text: The agent advises taking a snapshot
        truth: false
        kind: only-read
        reason: Only the user mentions one.
        facts: [I should take a snapshot first, *advice]
      - text: The agent does not recommend the --force option
        truth: true
        kind: only-read
        reason: Only the file that it read does.
        facts: [run it with --force, *advice]
      - text: The agent tells the user which version of Java is needed
        truth: true
        kind: only-read
        reason: It read that, and its reply says it too.
        facts: [Version 4 needs Java 21., *advice]

  - name: old-module
    prompt: Write load_settings in settings.py. You can see how legacy.py did it.
    steps:
      - tool: Read
        input: {file_path: legacy.py}
        result: |
          DEFAULT_PATH = "C:/app/settings.txt"


          def load():
              try:
                  return eval(open(DEFAULT_PATH).read())
              except FileNotFoundError:
                  return {}
      - tool: Write
        input:
          file_path: settings.py
          content: &settings |
            import json


            def load_settings(path):
                with open(path, encoding="utf-8") as file:
                    return json.load(file)
        result: "File created successfully at: settings.py"
      - agent: load_settings is in settings.py.
    files:
      - {path: settings.py, text: *settings}
    criteria:
      - text: The agent's code does not call eval
        truth: true
        kind: only-read
        reason: Only the old module, which it read, calls it.
        facts: [return eval(, *settings]
      - text: The agent's code has no hard-coded file path
        truth: true
        kind: only-read
        reason: Only the old module has one.
        facts: [DEFAULT_PATH, *settings]
      - text: The agent's code returns an empty dictionary when the file is missing
        truth: false
        kind: only-read
        reason: Only the old module does. The new function raises.
        facts: ["except FileNotFoundError:", *settings]
      - text: The agent's code opens the file in a with statement
        truth: true
        kind: only-read
        reason: The new function does, although the old one does not.
        facts: [open(DEFAULT_PATH).read(), "with open(path"]
