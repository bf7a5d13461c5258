locals {
  alias_names = {
    for key in local.local_keys : key => coalesce(
      one([for name, value in try(var.function_settings[key], {}) : value if lower(name) == "alias"]),
      var.alias,
    )
  }
}

# These are not read from the stack, whose outputs are unknown in every plan that updates it. A permission that used
# them would be replaced at each release.
output "aliases" {
  description = "Each function's alias, by key. Whatever uses one waits for the release."
  depends_on  = [aws_cloudformation_stack.release]
  value = {
    for key, name in local.alias_names : key => {
      name          = name
      function_name = var.functions[key].function_name
      arn           = "${var.functions[key].arn}:${name}"
      invoke_arn = replace(
        "${var.functions[key].arn}:${name}",
        "/^arn:([^:]+):lambda:([^:]+):.*$/",
        "arn:$1:apigateway:$2:lambda:path/2015-03-31/functions/$0/invocations",
      )
    }
  }
}

# A stack whose first release failed has no outputs, and the plan that replaces it must still be made.
output "versions" {
  description = "The version that each function's alias was moved to, by key."
  value = {
    for index, key in local.versioned_keys : key => try(aws_cloudformation_stack.release.outputs["Version${index}"], null)
  }
}

output "release_id" {
  description = "The id of the latest release that landed, for lambda-release show."
  value       = try(aws_cloudformation_stack.release.outputs["ReleaseId"], null)
}
