"""One module for each command, named after it.

Its docstring is the help, `configure(parser)` declares the arguments, and `run(arguments)` returns the exit status.
`ilref --help` imports them all, so a command imports what is slow only when it runs.
"""
