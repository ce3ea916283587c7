"""One module for each group of routes. `app.py` mounts their routers."""
