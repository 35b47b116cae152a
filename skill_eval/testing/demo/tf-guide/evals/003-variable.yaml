name: Declares a secret variable
prompt: How should I declare the database password as a Terraform variable?
grading:
  rubric:
    - description: Marks the variable as sensitive
      weight: 2
    - description: Gives the variable a description
checks:
  - output_contains: db_password
