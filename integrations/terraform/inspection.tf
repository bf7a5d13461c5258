# What Terraform cannot see for itself, it asks the backend, which only reads. The provider's own data source for an
# alias fails the plan if the alias is missing.

locals {
  inspects = var.inspect && !local.is_fleet

  exclusions = [for pattern in flatten([try(local.setting.exclude, [])]) : replace(pattern, "*", ".*")]
  alias_arns = [
    for key, name in local.alias_names : "${coalesce(var.functions[key].arn, "unknown")}:${name}"
    if !anytrue([for pattern in local.exclusions : can(regex("(?i)^${pattern}$", key))])
  ]
  # Every whole aws_lambda_function has a role.
  opaque_keys = [for key, function in var.functions : key if function.role == null]

  has_missing_alias = try(jsondecode(data.aws_lambda_invocation.aliases[0].result).Data.MissingAliases != "0", false)
  opaque_fingerprint = (
    length(local.opaque_keys) == 0 ? "" : try(jsondecode(data.aws_lambda_invocation.functions[0].result).Data.Fingerprint, "")
  )
}

data "aws_lambda_invocation" "aliases" {
  count         = local.inspects ? 1 : 0
  function_name = "${var.backend}-version-resource"
  input = jsonencode({
    RequestType        = "Create"
    ResourceProperties = { Inspect = { Aliases = local.alias_arns } }
  })
}

data "aws_lambda_invocation" "functions" {
  count         = local.inspects ? 1 : 0
  function_name = "${var.backend}-version-resource"
  input = jsonencode({
    RequestType        = "Create"
    ResourceProperties = { Inspect = { Functions = compact([for key in local.opaque_keys : var.functions[key].arn]) } }
  })

  # If a resource that the names come from is about to change, the read waits for that.
  depends_on = [var.functions]
}

# Its id changes whenever aliases have to be made again. Each trigger is unknown in such a plan, which replaces the
# resource, and empty in the end, which keeps the next plan empty. An ARN is unknown while its function is replaced.
resource "terraform_data" "generation" {
  triggers_replace = [
    substr(join("", compact([for function in values(var.functions) : function.arn])), 0, 0),
    local.has_missing_alias ? substr(timestamp(), 0, 0) : "",
  ]
}

check "aliases_are_seen" {
  assert {
    condition     = !local.inspects || can(jsondecode(data.aws_lambda_invocation.aliases[0].result).Data.MissingAliases)
    error_message = "The backend could not read the aliases, so one that was deleted is not made again. See that it may read these functions, and upgrade it."
  }
}

check "changes_are_seen" {
  assert {
    condition     = length(local.opaque_keys) == 0 || local.opaque_fingerprint != "" || length(var.triggers) > 0
    error_message = "A change to ${join(", ", local.opaque_keys)} starts no release. Give the whole aws_lambda_function, or a value in triggers that changes with it. Or, outside a fleet, set inspect, and upgrade the backend."
  }
}
