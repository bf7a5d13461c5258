terraform {
  required_version = ">= 1.5"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.0"
    }
  }
}

variable "name" {
  description = "What the names of the function, its role and its release start with."
  type        = string
  default     = "shop"
}

variable "greeting" {
  description = "Change this to see a release."
  type        = string
  default     = "Hello"
  sensitive   = true
}

resource "aws_iam_role" "orders" {
  name = "${var.name}-orders"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "logs" {
  role = aws_iam_role.orders.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"]
      Resource = "arn:*:logs:*:*:log-group:/aws/lambda/${var.name}-orders:*"
    }]
  })
}

# Make the code first, with: zip orders.zip index.js
resource "aws_lambda_function" "orders" {
  function_name    = "${var.name}-orders"
  role             = aws_iam_role.orders.arn
  runtime          = "nodejs22.x"
  handler          = "index.handler"
  filename         = "orders.zip"
  source_code_hash = filebase64sha256("orders.zip")

  environment {
    variables = { GREETING = var.greeting }
  }
}

module "release" {
  source = "../"

  name      = "${var.name}-release"
  alias     = "live"
  functions = { Orders = aws_lambda_function.orders }
  settings = {
    BeforeTraffic = [{ Function = "Orders", Payload = { count = 1 }, Expect = { "/statusCode" = 200 } }]
    Strategy      = "Canary10Percent5Minutes"
    KeepVersions  = 5
  }

  depends_on = [aws_iam_role_policy.logs]
}

resource "aws_lambda_function_event_invoke_config" "orders" {
  function_name                = module.release.aliases["Orders"].function_name
  qualifier                    = module.release.aliases["Orders"].name
  maximum_retry_attempts       = 1
  maximum_event_age_in_seconds = 3600
}

output "alias" {
  description = "What callers should invoke."
  value       = module.release.aliases["Orders"]
}

output "version" {
  description = "The version that they reach."
  value       = module.release.versions["Orders"]
}
