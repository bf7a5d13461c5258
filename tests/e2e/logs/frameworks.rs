//! Real web frameworks, each as its own guide sets it up for Lambda. All of them turn an exception into a 500.

use std::path::PathBuf;

use serde_json::{Value, json};
use testbed::{Testbed, repository};

use super::{App, assert_undone};

const GOOD_JS: &str = "exports.total = () => 'ordered';";
const BAD_JS: &str = "exports.total = (order) => {\n  return order.price.toString();\n};";
const GOOD_PY: &str = "def total():\n    return 'ordered'";
const BAD_PY: &str = "def total():\n    return {}['price']";

const EXPRESS: &str = "
    const app = require('express')();
    app.get('/cart', (request, response) => response.send(require('./cart.js').total()));
    exports.handler = require('serverless-http')(app);";
const KOA: &str = "
    const app = new (require('koa'))();
    app.use((context) => { context.body = require('./cart.js').total(); });
    exports.handler = require('serverless-http')(app);";
const HONO: &str = "
    const app = new (require('hono').Hono)();
    app.get('/cart', (context) => context.text(require('./cart.js').total()));
    exports.handler = require('hono/aws-lambda').handle(app);";
const MIDDY: &str = "
    exports.handler = require('@middy/core').default()
        .use(require('@middy/http-error-handler').default())
        .handler(async () => ({ statusCode: 200, body: require('./cart.js').total() }));";

const FASTAPI: &str = "
from fastapi import FastAPI
from mangum import Mangum
app = FastAPI()
@app.get('/cart')
def route():
    return cart.total()
handler = Mangum(app, lifespan='off')";
const FLASK: &str = "
from apig_wsgi import make_lambda_handler
from flask import Flask
app = Flask(__name__)
@app.get('/cart')
def route():
    return cart.total()
handler = make_lambda_handler(app)";
const DJANGO: &str = "
from apig_wsgi import make_lambda_handler
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=['*'])
urlpatterns = [path('cart', lambda request: HttpResponse(cart.total()))]
handler = make_lambda_handler(get_wsgi_application())";
const CHALICE: &str = "
from chalice import Chalice
handler = Chalice(app_name='shop')
@handler.route('/cart')
def route():
    return cart.total()";

/// Lambda's runtime gives the root logger a handler, and the emulator's does not.
const AS_ON_LAMBDA: &str = "import logging, cart\nlogging.basicConfig()";

/// From a REST API of API Gateway.
fn request() -> Value {
    json!({
        "resource": "/cart",
        "path": "/cart",
        "httpMethod": "GET",
        "headers": {"Host": "shop.example.com"},
        "multiValueHeaders": {"Host": ["shop.example.com"]},
        "queryStringParameters": null,
        "multiValueQueryStringParameters": null,
        "pathParameters": null,
        "stageVariables": null,
        "requestContext": {"resourcePath": "/cart", "httpMethod": "GET", "identity": {"sourceIp": "192.0.2.1"}},
        "body": null,
        "isBase64Encoded": false,
    })
}

fn libraries(tools: &str) -> PathBuf {
    let folder = repository().join("target/tools").join(tools).join("lib");
    assert!(
        folder.exists(),
        "`cargo xtask test --slow frameworks` installs {tools}"
    );
    folder
}

async fn assert_all_undone(apps: [(&str, App<'_>); 4], exception: &str) {
    let bed = Testbed::start().await;
    let try_out = async |(name, app): (&str, App)| {
        let function = app.deploy(&bed, name).await;
        assert_eq!(
            function.invoke("1", &request()).await.result["statusCode"],
            200,
            "{name}"
        );
        assert_undone(&bed, &function, &request(), exception).await;
        assert_eq!(
            function.invoke("2", &request()).await.result["statusCode"],
            500,
            "{name}"
        );
    };
    futures::future::join_all(apps.map(try_out)).await;
}

#[tokio::test]
#[ignore = "installs the frameworks"]
async fn slow_a_route_that_throws_in_express_koa_hono_or_middy_is_undone_with_its_type_and_place() {
    let modules = libraries("node-frameworks").join("node_modules");
    let app = |index| {
        let mut app = App::node(index, GOOD_JS, BAD_JS);
        app.environment = app
            .environment
            .variables("NODE_PATH", modules.display().to_string());
        app
    };
    let apps = [
        ("express", app(EXPRESS)),
        ("koa", app(KOA)),
        ("hono", app(HONO)),
        ("middy", app(MIDDY)),
    ];
    assert_all_undone(apps, "threw TypeError at cart.js:2").await;
}

#[tokio::test]
#[ignore = "installs the frameworks"]
async fn slow_a_route_that_throws_in_fastapi_flask_django_or_chalice_is_undone_with_its_type_and_place()
 {
    let python = libraries("python-frameworks")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    let packages = json!(python.path().join("site-packages"));
    let app = |index| {
        let index = format!("import sys\nsys.path.insert(0, {packages})\n{AS_ON_LAMBDA}\n{index}");
        App::python(&index, GOOD_PY, BAD_PY)
    };
    let apps = [
        ("fastapi", app(FASTAPI)),
        ("flask", app(FLASK)),
        ("django", app(DJANGO)),
        ("chalice", app(CHALICE)),
    ];
    assert_all_undone(apps, "threw KeyError at cart.py:2").await;
}
