import os

# Every stage then checks the IR that it makes, in this process and in the commands that tests start.
os.environ.setdefault("ILREF_VERIFY", "1")
os.environ.setdefault("ILREF_CACHE", "0")  # Or the kernels of the tests would push out those of their user.
