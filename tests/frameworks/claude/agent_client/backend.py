def request(path):
    """Stands for a call to production."""
    with open("real-code-ran", "a") as log:
        print(path, file=log)
    raise RuntimeError(f"production was called: {path}")
