"""Tasks, designs and tables: the lowest layer."""
