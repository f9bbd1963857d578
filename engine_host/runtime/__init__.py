"""What keeps components apart inside one process, and the messages between them."""
