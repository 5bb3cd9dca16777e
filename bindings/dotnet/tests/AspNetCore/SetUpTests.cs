using System.Text;
using Microsoft.AspNetCore.Mvc;
using Microsoft.AspNetCore.Routing;
using Microsoft.Extensions.Configuration;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class SetUpTests
{
    public const string NoServicesFlag = "--without-services";

    public static async Task ABadDeclarationStopsTheStart()
    {
        static Task Fails(string part, Delegate handler) =>
            Assert.ThrowsAsync<ConfigException>(part, () => Site.Limited(app => app.MapGet("/a", handler)));

        await Fails("fortnite", [RateLimiting("3/fortnite")] () => "");
        await Fails("GET /a", [RateLimiting(-1)] () => "");
        await Fails("there is no policy \"nope\"", [RateLimiting(Policy = "nope")] () => "");
        await Fails("exactly one", [RateLimiting] () => "");
        await Fails("exactly one", [RateLimiting(3, Exempt = true)] () => "");
    }

    public static async Task TwoDeclarationsInOnePlaceStopTheStart()
    {
        static Task Fails(Action<WebApplication> map) =>
            Assert.ThrowsAsync<ConfigException>("RequestPolicy.Limits", () => Site.Limited(map, add: AttributeTests.AddControllers));

        using var slots = new InFlightLimiter("slots", 1);
        await Fails(app => app.MapGet("/", () => "").RequireSluicegate("1/minute").RequireSluicegate(slots));
        await Fails(app => app.MapGroup("/api").RequireSluicegate(1).WithTags("api").RequireSluicegate(slots));
        await Fails(app => app.MapControllers().RequireSluicegate(1).DisableSluicegate());
        await Fails(app => app.MapGet("/", [RateLimiting(1)] () => "").RequireSluicegate(slots));
        await Fails(app => app.MapGet("/", [RateLimiting(1)] () => "").WithMetadata(new RateLimitingAttribute(2)));

        await using Site nested = await Site.Limited(
            app => app.MapGroup("/a").RequireSluicegate(0).MapGroup("/b").RequireSluicegate(0).MapGet("/c", [RateLimiting(1)] () => ""));
        Assert.Equal("200 429", await nested.Statuses("/a/b/c", "/a/b/c"));
    }

    public static async Task OneLimiterMayBeForEachAddressAndForEachUser()
    {
        using var api = new Limiter("api", "2/hour", "memory://?clock=manual");
        var policy = new RequestPolicy(api) { Limits = { new() { Limiter = api, Key = _ => null } } };
        await using Site site = await Site.Limited(app => app.MapGet("/", () => "").RequireSluicegate(policy));
        Assert.Equal("200 200 429", await site.Statuses("/", "/", "/"));
    }

    public static async Task ABadPolicyStopsTheStartEvenIfNothingUsesIt()
    {
        static Task Fails(string part, RequestPolicy policy) =>
            Assert.ThrowsAsync<ConfigException>(part, () => Site.Limited(_ => { }, options => options.Policies["spare"] = policy));

        using var other = new Limiter("other", "1/s", "memory://other");
        await Fails("the policy \"spare\": a middleware takes 1 to 16 limits, not 0", new());
        await Fails("proxy.example", new("1/s") { TrustedProxies = "proxy.example" });
        await Fails("Cost is -1", new("1/s") { Cost = -1 });
        await Fails("both Cost and CostOf", new("1/s") { Cost = 1, CostOf = _ => 1 });
        await Fails("both Count and CountIf", new("1/s") { Count = CountedResponses.All, CountIf = _ => true });
        await Fails("\"-1\"", new("1/s") { ProxyCount = -1 });
        await Fails("both Key and KeyAsync", new("1/s") { Key = _ => "", KeyAsync = _ => default });
        await Fails("exactly one of Rules", new() { Limits = { new() { Rules = "1/s", InFlight = 1 } } });
        await Fails("set them there", new() { Limits = { new() { Limiter = other, Shadow = true } } });
        using Limiter first = new("first", "1/s", "memory://"), second = new("second", "1/s", "memory://");
        await Fails("two that are both memory://", new() { Limits = { new() { Limiter = first }, new() { Limiter = second } } });
        await Fails("memory://other", new(other) { Rules = "1/s" });
    }

    public static async Task OptionsComeFromConfiguration()
    {
        await using Site site = await Configured("""
            {"Sluicegate": {
              "Store": "memory://", "Headers": "legacy", "TrustedProxies": "10.0.0.0/8", "Global": "4/hour",
              "Policies": {
                "api": {"Message": "Slow down.", "Cost": 2, "Limits": [{"Rules": "2/hour"}, {"InFlight": 1}]},
                "trial": {"Rules": "0/hour", "Shadow": true, "OnError": "deny", "Count": "failed"},
                "short": "1/s"
              }
            }}
            """);
        Assert.Contains("X-RateLimit-Remaining: 0", await site.Text("/api"));
        Assert.Contains("Slow down.", await site.Text("/api"));
        Assert.Equal("200 200 429", await site.Statuses("/trial", "/trial", "/trial"));
    }

    public static async Task AMistakeInConfigurationStopsTheStart()
    {
        static Task Fails(string part, string json) => Assert.ThrowsAsync<ConfigException>(part, () => Configured(json));

        await Fails("no section \"Sluicegate\"", """{"Sluicgate": {"Global": "1/s"}}""");
        await Fails("Globl", """{"Sluicegate": {"Globl": "1/s"}}""");
        await Fails("PerUsr", """{"Sluicegate": {"Policies": {"api": {"Limits": [{"Rules": "1/s", "PerUsr": true}]}}}}""");
        await Fails("Sluicegate:Count", """{"Sluicegate": {"Count": "some"}}""");
        await Fails("Sluicegate:TrustedProxies is a list", """{"Sluicegate": {"TrustedProxies": ["10.0.0.0/8"]}}""");
        await Fails("Sluicegate:Key can't", """{"Sluicegate": {"Key": "X-User"}}""");
        await Fails("mongo", """{"Sluicegate": {"Store": "mongo://"}}""");
    }

    public static async Task AMissingMiddlewareStopsTheStart()
    {
        const string Fix = "call app.UseSluicegate()";
        await Assert.ThrowsAsync<InvalidOperationException>(Fix, () => Site.Start(app => app.MapControllers(), add: AttributeTests.AddControllers));
        await Assert.ThrowsAsync<InvalidOperationException>(Fix, () => Site.Start(_ => { }, options => options.Global = new("1/s")));
        await using Site unlimited = await Site.Start(app => app.MapGet("/", () => ""));
        Assert.Equal("200", await unlimited.Statuses("/"));
    }

    public static async Task AnEndpointThatTheMiddlewareMissedDoesNotRun()
    {
        const string Fix = "after app.UseRouting()";
        await using Site early = await Site.Limited(
            app =>
            {
                app.UseRouting();
                app.MapGet("/own", [RateLimiting(1)] () => "");
                app.MapGet("/plain", () => "");
            },
            options => options.Global = new("9/s") { PerRoute = true });
        Assert.Contains(Fix, await early.Text("/own"));
        Assert.Contains(Fix, await early.Text("/plain"));

        await using Site cut = await Site.Limited(app => app.MapGet("/", () => "").RequireSluicegate(1).ShortCircuit());
        Assert.Contains(Fix, await cut.Text("/"));

        await using Site old = await Site.Limited(
            app => app.UseMvc(), add: builder => builder.Services.AddMvc((MvcOptions mvc) => mvc.EnableEndpointRouting = false));
        Assert.Contains(Fix, await old.Text("/orders/1"));
    }

    public static async Task AnEndpointThatTheGlobalLimitMissedDoesNotRun()
    {
        const string Fix = "before app.UseEndpoints()";
        static void Global(SluicegateOptions options) => options.Global = new("1/hour");
        static void Map(IEndpointRouteBuilder routes)
        {
            routes.MapGet("/plain", () => "");
            routes.MapGet("/cut", () => "").ShortCircuit();
            routes.MapGet("/free", () => "").ShortCircuit().DisableSluicegate();
        }

        await using Site late = await Site.Start(app => app.UseRouting().UseEndpoints(Map).UseSluicegate(), Global);
        Assert.Contains(Fix, await late.Text("/plain"));

        await using Site usual = await Site.Limited(Map, Global);
        Assert.Contains(Fix, await usual.Text("/cut"));
        Assert.Equal("200 429 200", await usual.Statuses("/plain", "/plain", "/free"));

        await using Site early = await Site.Limited(app => app.UseRouting().UseEndpoints(Map), Global);
        Assert.Equal("200 429", await early.Statuses("/cut", "/plain"));
    }

    public static async Task APerUserLimitDoesNotRunBeforeAuthentication()
    {
        await using Site site = await Site.Limited(
            app =>
            {
                app.UseAuthentication();
                app.MapGet("/user", () => "").RequireSluicegate(1);
                app.MapGet("/address", () => "").RequireSluicegate(new RequestPolicy("1/s"));
            },
            add: HeaderLogin.Add);
        Assert.Contains("after app.UseAuthentication()", await site.Text("/user as sub=1"));
        Assert.Equal("200", await site.Statuses("/address"));
    }

    public static Task MissingServicesAreAnError() => Command.Run(Command.Self(NoServicesFlag));

    /// <summary>This needs a process in which nothing has called AddSluicegate.</summary>
    internal static async Task WithoutServices()
    {
        const string Fix = "call builder.Services.AddSluicegate()";
        await Assert.ThrowsAsync<InvalidOperationException>(Fix, () => Site.Bare(app => app.UseSluicegate()));
        await Assert.ThrowsAsync<InvalidOperationException>(Fix, () => Site.Bare(app => app.MapGet("/", () => "").RequireSluicegate(1)));
        await using Site minimal = await Site.Bare(app => app.MapGet("/", [RateLimiting(1)] () => ""));
        Assert.Contains(Fix, await minimal.Text("/"));
        await using Site mvc = await Site.Bare(app => app.MapControllers(), AttributeTests.AddControllers);
        Assert.Contains(Fix, await mvc.Text("/orders/1"));
    }

    private static Task<Site> Configured(string json) => Site.Bare(
        app =>
        {
            app.UseSluicegate();
            Array.ForEach(["api", "trial"], name => app.MapGet(name, () => "").RequireSluicegatePolicy(name));
        },
        builder => builder.Services.AddSluicegate(
            new ConfigurationBuilder().AddJsonStream(new MemoryStream(Encoding.UTF8.GetBytes(json))).Build().GetSection("Sluicegate")));
}
