// GraphQL Mesh over an OpenAPI file, set up for speed: node mesh.mjs MODULES PORT DOCUMENT UPSTREAM
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [modules, port, source, endpoint] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { useGraphQlJit } = require("@envelop/graphql-jit");
const { loadGraphQLSchemaFromOpenAPI } = require("@omnigraph/openapi");
const { createYoga } = require("graphql-yoga");

// Without `ignoreErrorResponses`, each route's type would be a union with its 422.
const schema = await loadGraphQLSchemaFromOpenAPI("shop", { source, endpoint, ignoreErrorResponses: true });
createServer(createYoga({ schema, plugins: [useGraphQlJit()] })).listen(Number(port), "127.0.0.1");
