"""The judge: a separate model call that grades the record of a trial against criteria."""
