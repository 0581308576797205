"""Messages that are to be answered, stored before they are acknowledged."""
