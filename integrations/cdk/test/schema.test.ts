import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Duration } from "aws-cdk-lib";
import * as api from "lambda-release-cdk";
import { type Json, newFunction, newStack, releaseIn } from "./support";

const schema: Json = JSON.parse(readFileSync("../../schema/manifest.schema.json", "utf8"));

/** Keys that mean nothing in this resource. */
const LEFT_OUT = [
  "$schema",
  // For the command line only.
  "Functions.AllowLatest",
  "Functions.Code",
  "Functions.CodeFrom",
  // For invocations only.
  "Accounts.Parameters",
];

/** The path of each key that a manifest can hold. Lists, and keys that the user chooses, add nothing to a path. */
function schemaPaths(node: Json, prefix = ""): string[] {
  if (node.$ref) {
    return schemaPaths(schema.definitions[node.$ref.split("/").pop()], prefix);
  }
  const inner = [node.anyOf, node.allOf, node.oneOf, node.items, node.additionalProperties].flat().filter(Boolean);
  const keys = Object.keys(node.properties ?? {}).filter((key) => !LEFT_OUT.includes(prefix + key));
  return [
    ...inner.flatMap((it) => schemaPaths(it, prefix)),
    ...keys.flatMap((key) => [prefix + key, ...schemaPaths(node.properties[key], `${prefix}${key}.`)]),
  ];
}

function writtenPaths(value: Json, prefix = ""): string[] {
  if (Array.isArray(value)) {
    return value.flatMap((it) => writtenPaths(it, prefix));
  }
  const keys = typeof value === "object" ? Object.keys(value) : [];
  return keys
    .filter((key) => /^(?!Ref$)\w+$/.test(key))
    .flatMap((key) => [prefix + key, ...writtenPaths(value[key], `${prefix}${key}.`)]);
}

/** `Required` makes the type checker refuse a prop that is missing here, so none can go unwritten. */
function everyProp(): Json {
  const stack = newStack();
  const [orders, other] = [newFunction(stack, "Orders"), newFunction(stack, "Other")];
  const time = Duration.minutes(1);
  const analysis: Required<api.Analysis> = {
    errorTolerance: 2,
    latencyTolerance: "off",
    minimumCalls: 5,
    whenTooFewCalls: api.WhenTooFewCalls.WAIT,
    maxWait: time,
    failures: [{ namespace: "Shop", metricName: "Faults" }],
    logs: true,
    ignoreLogs: ["ECONNRESET"],
    watch: time,
    whenSuspect: api.WhenSuspect.ROLLBACK,
  };
  const defaults: Required<api.FunctionDefaults> = {
    alias: "live",
    fromAlias: "staging",
    versionDescription: "a",
    description: "b",
    provisionedConcurrencyConfig: { provisionedConcurrentExecutions: 0 },
    createOnly: false,
    analysis,
  };
  const samples: Required<api.Samples> = { events: [{ n: 1 }], sameAnswers: true, ignore: ["/a"], sideEffects: true };
  const settings: Required<api.FunctionSettings> = {
    ...defaults,
    function: orders,
    version: "1",
    dependsOn: ["Billing"],
    codeSha256: "c",
    routingConfig: { additionalVersionWeights: [{ functionVersion: "2", functionWeight: 0.1 }] },
    canary: false,
    samples,
  };
  const hook: Required<api.Hook> = { function: other, qualifier: "1", tenantId: "t", payload: {}, expect: { "": 1 } };
  const hooks = [hook, { function: orders }];
  const step: Required<api.Step> = { weight: 10, wait: time, approval: time };
  const place = { accountId: "1", organizationalUnit: "ou", name: "n", regions: ["r"] };
  const account: Required<api.Account> = { ...place, tags: ["t"], exclude: ["2"] };
  const target: Required<api.Target> = { ...place, tag: "t" };
  const wave: Required<api.Wave> = { targets: [target], approval: time };
  const props: Required<api.ReleaseProps> = {
    ...defaults,
    functions: { Orders: settings },
    stackName: "other",
    exclude: ["Old"],
    adopt: true,
    attributes: [],
    strategy: "AllAtOnce",
    steps: [step],
    alarms: ["errors"],
    ignoreAlarmsAtStart: true,
    bake: time,
    beforeTraffic: hooks,
    afterTraffic: hooks,
    keepVersions: 1,
    accounts: [account],
    waves: [wave],
    targets: [target],
    backend: "releases",
    serviceTimeout: time,
    triggers: { Commit: "1a2b3c" },
  };
  new api.Release(stack, "Release", props);
  return releaseIn(stack).Properties;
}

test("the props write every key of the manifest's schema, and no other", () => {
  const { ServiceToken, ServiceTimeout, Triggers, Functions, ...rest } = everyProp();
  assert.deepEqual(ServiceToken, { "Fn::ImportValue": "releases-ReleaseToken" });
  assert.deepEqual([ServiceTimeout, Triggers.Own], [60, { Commit: "1a2b3c" }]);
  const written = new Set(writtenPaths({ ...rest, Functions: Object.values(Functions) }));
  const allowed = new Set(schemaPaths(schema));
  const missing = [...allowed].filter((path) => !written.has(path));
  const unknown = [...written].filter((path) => !allowed.has(path));
  assert.deepEqual({ missing, unknown }, { missing: [], unknown: [] });
});
