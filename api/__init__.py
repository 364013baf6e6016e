"""The workflows that the command line, the dashboard and `import conatlas` share."""
