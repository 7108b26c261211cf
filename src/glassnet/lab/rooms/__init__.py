"""Each room's routes. Its page is the module of the same room in `static`."""
