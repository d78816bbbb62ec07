"""What test_n8n.py runs on: a real n8n, and the workflow exports that it is given."""
