"""`gen ui`: pages made on the server, with an address for every view."""
