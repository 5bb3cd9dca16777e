using System.Diagnostics.CodeAnalysis;
using System.Globalization;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using Microsoft.AspNetCore.HttpOverrides;
using Microsoft.AspNetCore.RateLimiting;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

/// <summary>The application that tests/http/README.md describes, on our middleware or on the framework's.</summary>
[SuppressMessage("Reliability", "CA2000", Justification = "The limiters last as long as the process.")]
internal static class HttpCases
{
    public const string Flag = "--http-cases";
    public const string BuiltInFlag = "--http-cases-built-in";

    public static async Task Serve(bool isBuiltIn)
    {
        WebApplicationBuilder builder = Site.Builder();
        builder.Logging.AddConsole().SetMinimumLevel(LogLevel.Warning);

        // Kestrel would itself refuse a header that isn't UTF-8, before any middleware saw it.
        builder.WebHost.ConfigureKestrel(kestrel => kestrel.RequestHeaderEncodingSelector = _ => Encoding.Latin1);
        JsonNode[] routes = [.. JsonNode.Parse(File.ReadAllText(Environment.GetEnvironmentVariable("ROUTES")!))!.AsArray()!];
        builder.Services.AddCors().AddSluicegate();
        _ = isBuiltIn
            ? builder.Services.AddRateLimiter(options => AddPolicies(options, routes))
            : builder.Services.AddSluicegate(options => options.Global = Outer(routes.Single(route => route["twice"] is not null)));

        await using WebApplication app = builder.Build();
        var proxies = new ForwardedHeadersOptions { ForwardedHeaders = ForwardedHeaders.XForwardedFor };
        proxies.KnownNetworks.Clear();
        proxies.KnownNetworks.Add(new(IPAddress.Parse("127.0.4.0"), 24));
        app.UseForwardedHeaders(proxies).UseCors();
        _ = isBuiltIn ? app.UseRateLimiter() : app.UseSluicegate();
        foreach (JsonNode route in routes)
        {
            string path = (string)route["path"]!;
            IEndpointConventionBuilder endpoint = app.MapMethods(path, ["GET", "HEAD", "OPTIONS"], Handle);
            _ = isBuiltIn ? endpoint.RequireRateLimiting(path) : endpoint.RequireSluicegate(Policy(route));
            if (route["cors"] is not null)
            {
                endpoint.RequireCors(cors => cors.AllowAnyOrigin().AllowAnyMethod());
            }
        }

        await app.RunAsync($"http://127.0.0.1:{Environment.GetEnvironmentVariable("PORT")}");
    }

    private static void AddPolicies(RateLimiterOptions options, JsonNode[] routes)
    {
        options.UseSluicegateRefusals();
        foreach (JsonNode route in routes)
        {
            Limiter limiter = Rate(route["limits"]![0]!);
            options.AddPolicy((string)route["path"]!, context => limiter.AsPartition(context));
        }
    }

    /// <summary>An endpoint takes one policy, so a route's other adapter is the global one.</summary>
    private static RequestPolicy Outer(JsonNode route)
    {
        (RequestPolicy policy, string path) = (Policy(route), (string)route["path"]!);
        policy.Skip = context => context.Request.Path != path;
        return policy;
    }

    private static RequestPolicy Policy(JsonNode route)
    {
        (JsonNode? proxies, bool hasFunction) = (route["trusted_proxies"], (string?)route["count"] == "function");
        var policy = new RequestPolicy
        {
            CostOf = context => Number(context, "X-Cost") ?? 1,
            Skip = context => context.Request.Headers.ContainsKey("X-Skip"),
            TrustedProxies = proxies?.GetValueKind() == JsonValueKind.String ? (string?)proxies : null,
            ProxyCount = proxies?.GetValueKind() == JsonValueKind.Number ? (int?)proxies : null,
            Count = hasFunction ? null : Choice<CountedResponses>(route["count"]),
            CountIf = hasFunction ? context => context.Response.StatusCode == 202 : null,
            Headers = Choice<RateLimitHeaders>(route["headers"]),
            Message = (string?)route["message"],
            OnRefused = route["own_refusal"] is null ? null : (context, refusal) =>
            {
                context.Response.StatusCode = 418;
                return context.Response.WriteAsync($"own {JsonNamingPolicy.SnakeCaseLower.ConvertName($"{refusal.Reason}")}");
            },
        };
        foreach (JsonNode? limit in route["limits"]!.AsArray())
        {
            policy.Limits.Add(Limit(limit!));
        }

        return policy;
    }

    private static RequestLimit Limit(JsonNode json)
    {
        var limit = new RequestLimit
        {
            PerRoute = (bool?)json["per_route"],
            Key = json["by_user"] is null ? null : context => context.Request.Headers["X-User"],
        };
        if (json["plans"] is JsonArray plans)
        {
            Dictionary<string, Limiter> limiters = plans.Select(plan => Rate(plan!)).ToDictionary(limiter => limiter.Name);
            limit.Choose = context => limiters.GetValueOrDefault(context.Request.Headers["X-Plan"].ToString());
        }
        else if (json["in_flight"] is JsonNode slots)
        {
            limit.Limiter = new InFlightLimiter((string)json["name"]!, (long)slots, (string?)json["store"]);
        }
        else
        {
            limit.Limiter = Rate(json);
        }

        return limit;
    }

    private static Limiter Rate(JsonNode json) =>
        new((string)json["name"]!, (string)json["rules"]!, (string?)json["store"], shadow: json["shadow"] is not null);

    private static T? Choice<T>(JsonNode? name) where T : struct => name is null ? null : Enum.Parse<T>((string)name!, ignoreCase: true);

    private static int? Number(HttpContext context, string header) =>
        (string?)context.Request.Headers[header] is string text ? int.Parse(text, CultureInfo.InvariantCulture) : null;

    private static async Task Handle(HttpContext context)
    {
        await WaitOn(Number(context, "X-Hold"));
        if (context.Request.Headers.ContainsKey("X-Fail"))
        {
            throw new InvalidOperationException("the case asked for a failure");
        }

        switch (context.Request.Headers["X-Attempt"].ToString())
        {
            case "failed":
                context.MarkFailed();
                break;
            case "succeeded":
                context.MarkSucceeded();
                break;
        }

        context.Response.StatusCode = Number(context, "X-Status") ?? 200;
        await context.Response.WriteAsync(context.GetSluicegateDecision() is Decision decision ? $"remaining={decision.Remaining}" : "remaining=none");
        if (Number(context, "X-Stream") is int port)
        {
            await WaitOn(port);
            await context.Response.WriteAsync(" end");
        }
    }

    private static async Task WaitOn(int? port)
    {
        if (port is not null)
        {
            using var line = new TcpClient();
            await line.ConnectAsync(IPAddress.Loopback, port.Value);
            await line.GetStream().CopyToAsync(Stream.Null);
        }
    }
}
