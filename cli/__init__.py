"""The `conatlas` command. Heavy modules are imported inside each command, so that help is quick."""
