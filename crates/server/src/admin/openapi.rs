//! A router that describes itself. Each route's schemas come from its handler's signature.

use axum::{
    Extension, Json, Router,
    extract::{Path, State},
    handler::Handler,
    routing::{MethodFilter, on},
};
use http::{HeaderMap, Method};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{
    Admin,
    error::{ApiResult, Created, Filter, Input},
};
use crate::api::ErrorBody;

pub(super) const PREFIX: &str = "/api/v1";

pub(super) struct Routes {
    router: Router<Admin>,
    paths: Map<String, Value>,
    schemas: SchemaGenerator,
}

/// One route's description, while it is being written.
pub(super) struct Operation<'a> {
    parameters: Vec<Value>,
    body: Option<Value>,
    responses: Map<String, Value>,
    schemas: &'a mut SchemaGenerator,
}

/// A handler's argument or answer.
pub(super) trait Described {
    fn describe(_: &mut Operation<'_>) {}
}

pub(super) trait DescribedHandler<Arguments> {
    fn describe(operation: &mut Operation<'_>);
}

impl Operation<'_> {
    fn json<T: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}})
    }

    pub(super) fn answers(&mut self, status: &str, description: &str, content: &Value) {
        self.responses
            .insert(status.into(), json!({"description": description, "content": content}));
    }
}

impl<T> Described for State<T> {}
impl<T> Described for Extension<T> {}
impl<T> Described for Path<T> {}
impl Described for HeaderMap {}

impl<T: JsonSchema> Described for Input<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.body = Some(json!({"content": operation.json::<T>()}));
    }
}

impl<T: JsonSchema> Described for Filter<T> {
    fn describe(operation: &mut Operation<'_>) {
        let query = T::json_schema(operation.schemas);
        let fields = query.get("properties").and_then(Value::as_object).into_iter().flatten();
        let parameters =
            fields.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
        operation.parameters.extend(parameters);
    }
}

impl<T: JsonSchema> Described for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        let content = operation.json::<T>();
        operation.answers("200", "Done", &content);
    }
}

impl<T: JsonSchema> Described for Created<T> {
    fn describe(operation: &mut Operation<'_>) {
        let content = operation.json::<T>();
        operation.answers("201", "Created", &content);
    }
}

impl<T: Described> Described for (HeaderMap, T) {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T: Described> Described for ApiResult<T> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
        let content = operation.json::<ErrorBody>();
        operation.answers("default", "An error, with its cause and its cure", &content);
    }
}

macro_rules! described_handler {
    ($($argument:ident),+) => {
        impl<F, Answer, $($argument: Described),+> DescribedHandler<($($argument,)+)> for F
        where
            F: Fn($($argument),+) -> Answer,
            Answer: Future<Output: Described>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $($argument::describe(operation);)+
                Answer::Output::describe(operation);
            }
        }
    };
}

described_handler!(A);
described_handler!(A, B);
described_handler!(A, B, C);

impl Routes {
    pub(super) fn new() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { router: Router::new(), paths: Map::new(), schemas: settings.into_generator() }
    }

    /// `name` is the operation's id, in words.
    pub(super) fn add<H, T: 'static, A>(
        mut self,
        method: Method,
        path: &str,
        handler: H,
        name: &str,
    ) -> Self
    where
        H: Handler<T, Admin> + DescribedHandler<A>,
    {
        let Ok(filter) = MethodFilter::try_from(method.clone()) else { return self };
        self.router = self.router.route(path, on(filter, handler));
        self.describe(&method, path, name, H::describe);
        self
    }

    /// A `POST` that needs no token.
    pub(super) fn add_open<H, T: 'static, A>(self, path: &str, handler: H, name: &str) -> Self
    where
        H: Handler<T, Admin> + DescribedHandler<A>,
    {
        let mut routes = self.add(Method::POST, path, handler, name);
        if let Some(Value::Object(post)) =
            routes.paths.get_mut(path).and_then(|own| own.get_mut("post"))
        {
            post.insert("security".into(), json!([]));
        }
        routes
    }

    fn describe(&mut self, method: &Method, path: &str, name: &str, fill: fn(&mut Operation<'_>)) {
        let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters = in_path
            .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
            .collect();
        let mut operation =
            Operation { parameters, body: None, responses: Map::new(), schemas: &mut self.schemas };
        fill(&mut operation);
        let mut described = Map::from_iter([
            ("operationId".into(), name.to_lowercase().replace([' ', '-'], "_").into()),
            ("summary".into(), name.into()),
            ("parameters".into(), operation.parameters.into()),
            ("responses".into(), operation.responses.into()),
        ]);
        described.extend(operation.body.map(|body| ("requestBody".into(), body)));
        if let Value::Object(methods) = self.paths.entry(path).or_insert_with(|| json!({})) {
            methods.insert(method.as_str().to_lowercase(), described.into());
        }
    }

    /// Applies to the routes that were added so far.
    pub(super) fn wrap(self, wrap: impl FnOnce(Router<Admin>) -> Router<Admin>) -> Self {
        Self { router: wrap(self.router), ..self }
    }

    /// The routes, and the OpenAPI document.
    pub(super) fn finish(mut self) -> (Router<Admin>, Value) {
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "Onceward admin API", "version": env!("CARGO_PKG_VERSION")},
            "servers": [{"url": PREFIX}],
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        });
        (self.router, document)
    }
}
