variable "name" {
  description = "The name of the CloudFormation stack that holds the release."
  type        = string
}

variable "alias" {
  description = "The alias to create or move, for each function that names none of its own."
  type        = string
}

variable "functions" {
  description = "The functions to release, each under a key of your choice. Give whole aws_lambda_function resources."

  # A change to any of these but last_modified starts a release. The provider changes some other attributes without
  # planning to, and Terraform refuses a plan that depends on those. The provider also turns null into an empty value at
  # the first refresh, which the defaults hide.
  type = map(object({
    function_name = string
    arn           = optional(string)
    last_modified = optional(string, "")

    filename          = optional(string, "")
    image_uri         = optional(string, "")
    s3_bucket         = optional(string, "")
    s3_key            = optional(string, "")
    s3_object_version = optional(string, "")
    source_code_hash  = optional(string, "")
    code_sha256       = optional(string, "")

    architectures      = optional(list(string), [])
    description        = optional(string, "")
    handler            = optional(string, "")
    kms_key_arn        = optional(string, "")
    layers             = optional(list(string), [])
    memory_size        = optional(number)
    role               = optional(string)
    runtime            = optional(string, "")
    source_kms_key_arn = optional(string, "")
    timeout            = optional(number)

    capacity_provider_config = optional(list(object({
      lambda_managed_instances_capacity_provider_config = list(object({
        capacity_provider_arn                     = string
        execution_environment_memory_gib_per_vcpu = optional(number)
        per_execution_environment_max_concurrency = optional(number)
      }))
    })), [])
    dead_letter_config = optional(list(object({ target_arn = string })), [])
    durable_config     = optional(list(object({ execution_timeout = number, retention_period = optional(number) })), [])
    environment        = optional(list(object({ variables = optional(map(string), {}) })), [])
    ephemeral_storage  = optional(list(object({ size = number })), [])
    file_system_config = optional(list(object({ arn = string, local_mount_path = string })), [])
    image_config = optional(list(object({
      command           = optional(list(string), [])
      entry_point       = optional(list(string), [])
      working_directory = optional(string, "")
    })), [])
    logging_config = optional(list(object({
      application_log_level = optional(string, "")
      log_format            = string
      log_group             = optional(string, "")
      system_log_level      = optional(string, "")
    })), [])
    snap_start     = optional(list(object({ apply_on = string })), [])
    tracing_config = optional(list(object({ mode = string })), [])
    vpc_config = optional(list(object({
      ipv6_allowed_for_dual_stack = optional(bool, false)
      security_group_ids          = set(string)
      subnet_ids                  = set(string)
    })), [])
  }))

  validation {
    condition     = length(var.functions) > 0
    error_message = "There is nothing to release: give at least one function."
  }
}

variable "settings" {
  description = "Any other top-level keys of a manifest, such as Strategy, Alarms and BeforeTraffic."
  type        = any
  default     = {}

  validation {
    condition = length(setintersection(
      [for key in keys(var.settings) : lower(key)],
      ["alias", "functions", "servicetoken", "triggers"],
    )) == 0
    error_message = "Alias, Functions, ServiceToken and Triggers cannot be settings: use the variables alias, functions, function_settings, backend and triggers."
  }
}

variable "function_settings" {
  description = "For a key of functions, the other keys of its entry in a manifest, such as DependsOn."
  type        = any
  default     = {}
}

variable "triggers" {
  description = "Values that start a release when they change, for changes that the module cannot see."
  type        = map(string)
  default     = {}
}

variable "inspect" {
  description = "Whether each plan asks the backend for missing aliases, and for changes to functions that are given by name and ARN. That needs the backend's DeployerPolicy."
  type        = bool
  default     = true
}

variable "backend" {
  description = "The name of the backend's stack, in the provider's account and Region."
  type        = string
  default     = "lambda-release"
}

variable "iam_role_arn" {
  description = "A role for CloudFormation to use. It needs the backend's DeployerPolicy."
  type        = string
  default     = null
}

variable "tags" {
  description = "The stack's tags."
  type        = map(string)
  default     = {}
}
