name: Writes repeated resources the team's way
prompt: Add Terraform for three SQS queues (orders, invoices, refunds) in queues.tf.
permission_mode: acceptEdits
criteria:
  - Repeats the queue with for_each rather than count
  - Tags the queues with an owner and a cost center
checks:
  - file_contains: {path: queues.tf, text: aws_sqs_queue}
