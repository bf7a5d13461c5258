locals {
  # A manifest's keys may be written in any letter case.
  setting  = { for key, value in var.settings : lower(key) => value }
  is_fleet = length(setintersection(keys(local.setting), ["accounts", "targets", "waves"])) > 0
  # In a fleet, each account and Region has aliases and versions of its own.
  local_keys = local.is_fleet ? [] : keys(var.functions)
  versioned_keys = [
    for key in local.local_keys : key
    if try(contains(flatten([local.setting.attributes]), "${key}.Version"), length(local.local_keys) <= 100)
  ]

  # CloudFormation would turn the numbers and booleans of a payload into strings, so a payload goes as JSON text.
  hooks = {
    for key, hooks in var.settings : key => [
      for hook in flatten([hooks]) : merge(hook, {
        for name, payload in hook : name => try(tostring(payload), jsonencode(payload)) if lower(name) == "payload"
      })
    ] if contains(["beforetraffic", "aftertraffic"], lower(key))
  }

  # So does each event of Samples, which is a list of events or a map that has them under Events.
  samples = {
    for key, entry in var.function_settings : key => {
      for name, samples in entry : name => try({ for inner in keys(samples) : inner => samples[inner] }, { Events = samples }) if lower(name) == "samples"
    }
  }
  samples_as_text = {
    for key, entry in local.samples : key => {
      for name, samples in entry : name => merge(samples, {
        for inner, events in samples : inner => [
          for event in try(concat(events), [events]) : try(tostring(event), jsonencode(event))
        ] if lower(inner) == "events"
      })
    }
  }

  # The provider plans new code by making last_modified unknown, and leaves the old code_sha256 in the plan. The empty
  # substr makes the fingerprint unknown too, until the real hash is there.
  fingerprints = {
    for key, function in var.functions :
    key => jsonencode(merge(function, { last_modified = substr(function.last_modified, 0, 0) }))
  }

  properties = merge(var.settings, local.hooks, {
    ServiceToken = { "Fn::ImportValue" = "${var.backend}-ReleaseToken" }
    Alias        = var.alias
    Functions = {
      for key, function in var.functions : key => merge(try(var.function_settings[key], {}), try(local.samples_as_text[key], {}), {
        FunctionName = local.is_fleet ? function.function_name : function.arn
      })
    }
    # Hashes keep secrets out of the template, and need not hide the template from the plan.
    Triggers = {
      Own        = nonsensitive(sensitive(sha256(jsonencode(var.triggers))))
      Functions  = nonsensitive(sensitive(sha256(jsonencode([local.fingerprints, local.opaque_fingerprint]))))
      Generation = terraform_data.generation.id
    }
  })

  template = jsonencode({
    Resources = {
      Release = { Type = "Custom::LambdaRelease", Properties = local.properties }
    }
    Outputs = merge({ ReleaseId = { Value = { "Fn::GetAtt" = ["Release", "ReleaseId"] } } }, {
      for index, key in local.versioned_keys :
      "Version${index}" => { Value = { "Fn::GetAtt" = ["Release", "${key}.Version"] } }
    })
  })
}

# A failed release rolls the stack back. The provider then reads the old template, so the next plan shows the release
# again. That holds only for what is in template_body.
resource "aws_cloudformation_stack" "release" {
  name         = var.name
  iam_role_arn = var.iam_role_arn
  tags         = var.tags

  template_body = local.template

  # CloudFormation waits up to an hour for a release, and as long again for its rollback.
  timeouts {
    create = "130m"
    update = "130m"
    delete = "70m"
  }

  lifecycle {
    precondition {
      condition     = length(setsubtract(keys(var.function_settings), keys(var.functions))) == 0
      error_message = "Each key of function_settings must be a key of functions."
    }
    precondition {
      condition     = alltrue([for key in local.local_keys : var.functions[key].arn != null])
      error_message = "Each function needs its arn, unless the release goes to a fleet."
    }
    precondition {
      # Base64 takes four characters for three bytes.
      condition     = length(replace(base64encode(local.template), "=", "")) * 3 / 4 < 51201
      error_message = "The release is over the 51,200 bytes that CloudFormation takes in a request. Shorten the keys of functions or the payloads, or split the release."
    }
  }
}
