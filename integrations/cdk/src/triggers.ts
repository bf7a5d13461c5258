// CloudFormation calls a custom resource only when its own properties change. So the release carries a hash of each
// function's definition, and every value in it that is known only at deployment.

import { createHash } from "node:crypto";
import type { CfnElement, CfnResource, Stack } from "aws-cdk-lib";
import { call, children, definitionOf, elementsOf, isResource, references } from "./template";
import { isParameter, lateValues, unique } from "./values";

/** Listed this way round so that a property that Lambda adds later counts as a change. The macro has the same list. */
const UNVERSIONED = [
  "CodeSigningConfigArn",
  "FunctionName",
  "FunctionScalingConfig",
  "PublishToLatestPublished",
  "RecursiveLoop",
  "ReservedConcurrentExecutions",
  "RuntimeManagementConfig",
  "Tags",
];
const LOOKUP = "AWS::SSM::Parameter::Value";
const PORTABLE = ["AWS::AccountId", "AWS::Partition", "AWS::Region", "AWS::URLSuffix"];

/** Is told a function's key, and a value of it that the release cannot carry. */
type Warn = (key: string, what: string) => void;

/** What a release in `stack` must carry, to be updated whenever one of these functions changes. */
export function triggersOf(stack: Stack, functions: Map<string, CfnResource>, warn: Warn): object {
  const stacks = new Map<Stack, Map<string, CfnElement>>();
  const elementsBeside = (resource: CfnResource): Map<string, CfnElement> => {
    const elements = stacks.get(resource.stack) ?? elementsOf(resource.stack);
    stacks.set(resource.stack, elements);
    return elements;
  };
  const hashes = new Map<string, string>();
  const values: unknown[] = [];
  for (const [key, fn] of functions) {
    const source = representative(stack, fn) ?? fn;
    const elements = elementsBeside(source);
    const properties = versioned(source);
    const inputs = inputsOf(properties, elements);
    const hashed = JSON.stringify([properties, inputs.map(versioned)]);
    hashes.set(key, createHash("sha256").update(hashed).digest("hex").slice(0, 32));
    if (source.stack === stack) {
      values.push(...lateValues(properties, elements));
    }
    // A reference of another stack would have to be exported, and an export that is in use cannot change.
    if (fn.stack !== stack) {
      values.push(...lateValues(versioned(fn), elementsBeside(fn)).filter(isPortable));
    }
    for (const id of unseen(properties, elements, source.stack === stack)) {
      warn(key, id);
    }
    if (source !== fn) {
      for (const id of unseenWhenNested(versioned(fn), elementsBeside(fn))) {
        warn(key, id);
      }
    }
  }
  return { Hashes: Object.fromEntries(hashes), Values: unique(values) };
}

/** Whether a value means the same in any stack. */
function isPortable(value: unknown): boolean {
  const isOfItsStack = /"(Fn::If|Fn::FindInMap)"/.test(JSON.stringify(value));
  return !isOfItsStack && references(value).every(({ id }) => PORTABLE.includes(id));
}

/** What the properties refer to whose new value would go unnoticed. */
function unseen(properties: object, elements: Map<string, CfnElement>, isSameStack: boolean): string[] {
  const found = new Set<string>();
  for (const { id } of references(properties)) {
    const element = elements.get(id);
    const isSteady = element === undefined || isResource(element, "AWS::IAM::Role", "AWS::Lambda::LayerVersion");
    if (isParameter(element) && element.noEcho) {
      found.add(`the NoEcho parameter ${id}`);
    } else if (!isSameStack && !isSteady) {
      found.add(`${id} of its own stack`);
    }
  }
  return [...found];
}

/** A nested stack reads Parameter Store by itself, so a new value there leaves its resource in the parent as it was. */
function unseenWhenNested(properties: object, elements: Map<string, CfnElement>): string[] {
  const ids = new Set(references(properties).map(({ id }) => id));
  const isLookup = (it: CfnElement | undefined): boolean => isParameter(it) && it.type.startsWith(LOOKUP);
  return [...ids].filter((id) => isLookup(elements.get(id))).map((id) => `${id} of its own stack`);
}

/** The resource of `stack` that changes with this one: itself, or the nested stack that holds it. */
function representative(stack: Stack, resource: CfnResource | undefined): CfnResource | undefined {
  return !resource || resource.stack === stack ? resource : representative(stack, resource.stack.nestedStackResource);
}

function versioned(element: CfnElement): object {
  const definition = definitionOf(element) ?? {};
  if (!definition.Properties) {
    return definition;
  }
  return Object.fromEntries(Object.entries(definition.Properties).filter(([name]) => !UNVERSIONED.includes(name)));
}

/** The layers, parameters and mappings that a value uses. */
function inputsOf(value: unknown, elements: Map<string, CfnElement>): CfnElement[] {
  const used = (id: string): CfnElement[] => [elements.get(id) ?? []].flat();
  const isInput = (it: CfnElement): boolean => isResource(it, "AWS::Lambda::LayerVersion") || isParameter(it);
  const referenced = references(value).flatMap(({ id }) => used(id));
  return [...referenced.filter(isInput), ...mappingNames(value).flatMap(used)];
}

function mappingNames(value: unknown): string[] {
  const [name, argument] = call(value) ?? [];
  return [
    ...(name === "Fn::FindInMap" ? [String(children(argument)[0])] : []),
    ...children(value).flatMap(mappingNames),
  ];
}
