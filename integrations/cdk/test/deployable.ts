// What CloudFormation asks of the templates of a stack and its nested stacks.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { NestedStack, type Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { idOf, type Json, mentions } from "./support";

export function withNested(stack: Stack): Stack[] {
  return [stack, ...stack.node.findAll().filter(NestedStack.isNestedStack)];
}

export function assertDeployable(top: Stack): void {
  // This throws on a cycle.
  const templates = new Map(withNested(top).map((stack) => [stack, Template.fromStack(stack).toJSON()]));
  for (const [stack, template] of templates) {
    assertNamesExist(template);
    if (stack.nestedStackParent) {
      const parent = templates.get(stack.nestedStackParent);
      assertFits(template, parent?.Resources[idOf(stack.nestedStackResource ?? stack)]);
    }
  }
}

function assertNamesExist(template: Json): void {
  const known = { ...template.Parameters, ...template.Resources };
  const references = JSON.stringify(template).matchAll(/"(?:Ref":|Fn::GetAtt":\[)"(?!AWS::)([^"]+)"/g);
  const referenced = [...references].map((match) => match[1]);
  const awaited = Object.values<Json>(template.Resources ?? {}).flatMap((resource) => resource.DependsOn ?? []);
  for (const id of [...referenced, ...awaited]) {
    assert.ok(id in known, `${id} is not in its template`);
  }
}

function assertFits(nested: Json, { Properties }: Json): void {
  assert.deepEqual(Object.keys(Properties.Parameters ?? {}).sort(), Object.keys(nested.Parameters ?? {}).sort());
  // A template that changed after the CDK hashed it would not be uploaded again.
  const hash = createHash("sha256").update(JSON.stringify(nested)).digest("hex");
  assert.ok(mentions(Properties.TemplateURL, hash), "the nested template changed after it was hashed");
}
