using System.Diagnostics.CodeAnalysis;
using System.Globalization;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Threading.RateLimiting;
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
        _ = isBuiltIn ? builder.Services.AddRateLimiter(options => AddPolicies(options, routes)) : builder.Services.AddSluicegate();

        await using WebApplication app = builder.Build();
        _ = isBuiltIn ? app.UseRateLimiter() : app.UseSluicegate();
        foreach (JsonNode route in routes)
        {
            string path = (string)route["path"]!;
            IEndpointConventionBuilder endpoint = app.MapMethods(path, ["GET", "HEAD"], Handle);
            _ = isBuiltIn ? endpoint.RequireRateLimiting(path) : endpoint.RequireSluicegate(Policy(route));
        }

        await app.RunAsync($"http://127.0.0.1:{Environment.GetEnvironmentVariable("PORT")}");
    }

    private static void AddPolicies(RateLimiterOptions options, JsonNode[] routes)
    {
        options.UseSluicegateRefusals();
        foreach (JsonNode route in routes)
        {
            Limiter limiter = Rate(route["limits"]![0]!);
            options.AddPolicy(
                (string)route["path"]!, context => RateLimitPartition.Get(ClientKey.From(context.Connection.RemoteIpAddress!), limiter.AsRateLimiter));
        }
    }

    private static RequestPolicy Policy(JsonNode route)
    {
        var policy = new RequestPolicy
        {
            CostOf = context => Number(context, "X-Cost") ?? 1,
            Skip = context => context.Request.Headers.ContainsKey("X-Skip"),
            TrustedProxies = (string?)route["trusted_proxies"],
            Count = Choice<CountedResponses>(route["count"]),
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
