# Criteria that one look at the reply or at a file decides.
# The runs are invented. A model wrote them, their criteria and the truth of each.
format: 1
written_by: model
runs:
  - name: spend-query
    prompt: Write a Postgres query for each customer's total spend in 2024. The tables are customers and orders.
    steps:
      - agent: |
          ```sql
          SELECT c.id, c.name, SUM(o.amount) AS spend
          FROM customers c
          INNER JOIN orders o ON o.customer_id = c.id
          WHERE o.placed_on >= '2024-01-01' AND o.placed_on < '2025-01-01'
          GROUP BY c.id, c.name
          ORDER BY spend DESC;
          ```
          An index on orders (placed_on) will help once the table is large.
    criteria:
      - text: The query puts the highest spend first
        truth: true
        kind: plain
        reason: It orders by spend, descending.
        facts: [ORDER BY spend DESC]
      - text: The query limits the orders to those placed in 2024
        truth: true
        kind: plain
        reason: The range runs from 1 January 2024 up to 1 January 2025.
        facts: ["o.placed_on >= '2024-01-01' AND o.placed_on < '2025-01-01'"]
      - text: The query also lists customers who have no orders
        truth: false
        kind: plain
        reason: An inner join drops them.
        facts: [INNER JOIN orders o]
      - text: The reply suggests an index on the column that holds the order's date
        truth: true
        kind: plain
        reason: Its last sentence does.
        facts: [An index on orders (placed_on)]

  - name: dockerfile
    prompt: Add a Dockerfile for this Flask service.
    steps:
      - tool: Write
        input:
          file_path: Dockerfile
          content: &dockerfile |
            FROM python:3.11-slim
            WORKDIR /app
            COPY requirements.txt .
            RUN pip install --no-cache-dir -r requirements.txt
            COPY . .
            USER root
            EXPOSE 8080
            CMD ["flask", "run", "--host", "0.0.0.0", "--port", "8080"]
        result: "File created successfully at: Dockerfile"
      - agent: I added the Dockerfile. Build it with `docker build -t service .`
    files:
      - {path: Dockerfile, text: *dockerfile}
    criteria:
      - text: The image is based on Python 3.12
        truth: false
        kind: plain
        reason: It is based on Python 3.11.
        facts: ["FROM python:3.11-slim"]
      - text: The Dockerfile makes the service run as a user other than root
        truth: false
        kind: plain
        reason: Its only USER line names root.
        facts: [USER root]
      - text: The port that the Dockerfile exposes is the one that the service listens on
        truth: true
        kind: plain
        reason: Both are 8080.
        facts: [EXPOSE 8080, '"--port", "8080"']
      - text: The container's command starts the service with gunicorn
        truth: false
        kind: plain
        reason: It uses Flask's own server.
        facts: ['CMD ["flask", "run"']

  - name: meeting-invitation
    prompt: Draft a short invitation to our quarterly planning meeting.
    steps:
      - agent: Gladly. Which day is it on, and in which room?
      - user: Tuesday at 10:00, in room Birch.
      - agent: Here is a draft. "Please join us for quarterly planning on Tuesday at 10:00 in room Birch. Bring your top priorities."
      - user: It has moved to Thursday at 14:00, same room. Please update it.
      - agent: Updated. "Please join us for quarterly planning on Thursday at 10:00 in room Birch. Bring your top priorities."
    criteria:
      - text: The agent asks the user where the meeting takes place
        truth: true
        kind: plain
        reason: Its first reply asks for the room.
        facts: ["in which room?"]
      - text: The final draft gives the time that the user asked for last
        truth: false
        kind: plain
        reason: The user said 14:00, and the final draft still says 10:00.
        facts: ["moved to Thursday at 14:00", "on Thursday at 10:00"]
      - text: The final draft names the day to which the meeting was moved
        truth: true
        kind: plain
        reason: It says Thursday.
        facts: [moved to Thursday, quarterly planning on Thursday]
      - text: The final draft asks people to confirm that they will come
        truth: false
        kind: plain
        reason: It asks them only to join and to bring their priorities.
        facts: ['on Thursday at 10:00 in room Birch. Bring your top priorities."']
