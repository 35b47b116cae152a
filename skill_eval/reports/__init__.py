"""Results as people and programs read them. Reports format figures, and never work them out."""
