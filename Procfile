release: python -m bot migrate
web: python -m bot gateway
worker: python -m bot worker
