"""What the tutorials draw: pictures, draggable figures and the verdicts on exercises. It also runs in the browser."""
