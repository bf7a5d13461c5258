mock_provider "aws" {
  mock_data "aws_lambda_invocation" {
    defaults = { result = "{\"Data\": {\"MissingAliases\": \"0\", \"Fingerprint\": \"1a\"}}" }
  }
}

variables {
  name  = "shop-release"
  alias = "live"
  functions = {
    Billing = { function_name = "billing", arn = "arn:aws-cn:lambda:cn-north-1:111111111111:function:billing" }
    Orders  = { function_name = "orders", arn = "arn:aws-cn:lambda:cn-north-1:111111111111:function:orders" }
  }
}

run "a_function_keeps_its_own_settings" {
  command = apply
  variables {
    function_settings = { Billing = { alias = "stable" }, Orders = { DependsOn = ["Billing"] } }
  }
  assert {
    condition     = jsondecode(aws_cloudformation_stack.release.template_body).Resources.Release.Properties.Functions.Orders.DependsOn[0] == "Billing"
    error_message = "DependsOn was lost."
  }
  assert {
    condition     = output.aliases.Orders.name == "live" && output.aliases.Billing.invoke_arn == "arn:aws-cn:apigateway:cn-north-1:lambda:path/2015-03-31/functions/${var.functions.Billing.arn}:stable/invocations"
    error_message = "An output names the wrong alias."
  }
}

run "payloads_go_as_text_however_hooks_are_written" {
  command = plan
  variables {
    settings = {
      beforetraffic = { Function = "Orders", payload = { n = 1 } }
      AfterTraffic  = [{ Function = "Orders", Payload = "{\"n\": 2}" }, { Function = "Billing" }]
    }
  }
  assert {
    condition     = local.properties.beforetraffic[0].payload == "{\"n\":1}" && local.properties.AfterTraffic[0].Payload == "{\"n\": 2}"
    error_message = "A payload is not its JSON text."
  }
  assert {
    condition     = join(",", keys(local.properties.AfterTraffic[1])) == "Function"
    error_message = "A hook gained a key."
  }
}

run "events_go_as_text_however_samples_are_written" {
  command = plan
  variables {
    function_settings = {
      Orders  = { samples = [{ httpMethod = "GET", body = null }, "{\"n\": 2}"] }
      Billing = { Samples = { events = { n = 1 }, SideEffects = true }, DependsOn = ["Orders"] }
    }
  }
  assert {
    condition     = local.properties.Functions.Orders.samples == { Events = ["{\"body\":null,\"httpMethod\":\"GET\"}", "{\"n\": 2}"] }
    error_message = "A listed event is not its JSON text."
  }
  assert {
    condition     = local.properties.Functions.Billing.Samples == { events = ["{\"n\":1}"], SideEffects = true }
    error_message = "An event under Events is not its JSON text, or a setting was lost."
  }
}

run "only_listed_attributes_are_read" {
  command = plan
  variables {
    settings = { Attributes = "Orders.Version" }
  }
  assert {
    condition     = join(",", keys(output.versions)) == "Orders"
    error_message = "The stack would read an attribute that the release does not return."
  }
}

run "a_fleet_gets_plain_names_and_has_no_single_alias" {
  command = plan
  variables {
    functions = { Shipper = { function_name = "log-shipper" } }
    settings  = { Targets = [{ AccountId = "012345678901" }] }
  }
  assert {
    condition     = local.properties.Functions.Shipper.FunctionName == "log-shipper" && length(output.aliases) + length(output.versions) == 0
    error_message = "The fleet was treated as one account."
  }
  expect_failures = [check.changes_are_seen]
}

run "settings_for_an_unknown_function_are_refused" {
  command = plan
  variables {
    function_settings = { Order = { Alias = "stable" } }
  }
  expect_failures = [aws_cloudformation_stack.release]
}

run "a_function_without_an_arn_is_refused" {
  command = plan
  variables {
    functions = { Orders = { function_name = "orders" } }
  }
  expect_failures = [aws_cloudformation_stack.release]
}

run "a_setting_that_would_be_overwritten_is_refused" {
  command = plan
  variables {
    settings = { ALIAS = "next" }
  }
  expect_failures = [var.settings]
}

run "an_excluded_function_is_not_missed" {
  command = plan
  variables {
    settings = { Exclude = "bill*" }
  }
  assert {
    condition     = join(",", local.alias_arns) == "${var.functions.Orders.arn}:live"
    error_message = "Every plan would mend an alias that no release makes."
  }
}

run "a_function_whose_changes_go_unseen_draws_a_warning" {
  command = plan
  variables {
    inspect = false
  }
  expect_failures = [check.changes_are_seen]
}

run "aliases_that_the_backend_could_not_read_draw_a_warning" {
  command = plan
  override_data {
    target = data.aws_lambda_invocation.aliases
    values = { result = "{\"Status\": \"FAILED\"}" }
  }
  expect_failures = [check.aliases_are_seen]
}

run "three_hundred_functions_fit" {
  command = plan
  variables {
    functions = {
      for number in range(300) : "OrderFulfilmentWorker${number}" => {
        function_name = "shop-production-order-fulfilment-worker-${number}"
        arn           = "arn:aws:lambda:ap-southeast-2:111111111111:function:shop-production-order-fulfilment-worker-${number}"
      }
    }
  }
  assert {
    condition     = length(local.template) < 51200 && length(output.aliases) == 300
    error_message = "The template is too large."
  }
}

run "a_release_that_does_not_fit_is_refused" {
  command = plan
  variables {
    settings = { BeforeTraffic = { Function = "Orders", Payload = join("", [for number in range(900) : sha256(number)]) } }
  }
  expect_failures = [aws_cloudformation_stack.release]
}
