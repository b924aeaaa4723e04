"""What a tutorial imports: `figures` as Jupyter widgets, and ways to use a workbench from Python."""
