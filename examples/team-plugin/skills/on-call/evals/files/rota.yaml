start: 2026-01-05
teams: [Platform, Payments, Search]
swaps:
  2026-03-04: Payments
