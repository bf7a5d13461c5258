"""The demo's bad revision of Orders. Flask catches what its route raises, so Lambda sees no error."""

from apig_wsgi import make_lambda_handler
from flask import Flask

app = Flask(__name__)
PRICES = {"book": 12}


@app.get("/health")
def health() -> str:
    return "ok"


@app.get("/orders")
def order() -> str:
    return f"ordered for {PRICES['books']}"


handler = make_lambda_handler(app)
