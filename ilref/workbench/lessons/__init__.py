"""What the tutorials share: pictures, controls, draggable figures and exercises.

`figures` and what it imports also run in the browser, so only `widgets` may need ipywidgets.
"""
