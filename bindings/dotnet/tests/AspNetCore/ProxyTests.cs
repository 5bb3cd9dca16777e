using System.Net;
using Microsoft.AspNetCore.HttpOverrides;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class ProxyTests
{
    private const string Header = "X-Forwarded-For";

    public static async Task WithNoSettingAForwardingHeaderIsIgnored()
    {
        await using Site site = await Start(_ => { }, add: builder => builder.Services.Configure<ForwardedHeadersOptions>(options => Open(options, null)));
        Assert.Equal("200 429", await From(site, "203.0.113.1", "203.0.113.2"));
    }

    public static async Task AFrameworkThatTrustsEveryoneGivesTheNearestHop()
    {
        ForwardedHeadersOptions everywhere = Listing("0.0.0.0", 0);
        foreach (ForwardedHeadersOptions options in new[] { Open(new(), null), Open(new(), 1), Open(new(), 100), everywhere })
        {
            await using Site inline = await Start(app => app.UseForwardedHeaders(options));
            await AssertNearestHop(inline);
        }

        await using Site service = await Start(
            app => app.UseForwardedHeaders(), add: builder => builder.Services.Configure<ForwardedHeadersOptions>(options => Open(options, null)));
        await AssertNearestHop(service);

        await using Site renamed = await Start(app => app.UseForwardedHeaders(Open(new() { ForwardedForHeaderName = "X-Hops" }, null)));
        Assert.Equal("200 200 429", await renamed.Statuses("/\nX-Hops: 203.0.113.1", "/\nX-Hops: 203.0.113.2", "/\nX-Hops: 198.51.100.1, 203.0.113.1"));
    }

    public static async Task TheEnvironmentVariableGivesTheNearestHopEvenWithASecondSetting()
    {
        foreach (Action<WebApplication> use in new Action<WebApplication>[] { _ => { }, app => app.UseForwardedHeaders(Open(new(), 1)) })
        {
            // This is the key that ASPNETCORE_FORWARDEDHEADERS_ENABLED sets.
            WebApplicationBuilder builder = WebApplication.CreateSlimBuilder(
                ["--ForwardedHeaders_Enabled=true", "--urls=http://127.0.0.1:0", "--hostBuilder:reloadConfigOnChange=false"]);
            builder.Logging.ClearProviders();
            builder.Services.AddSluicegate(options => (options.Store, options.Global) = ("memory://", new("1/hour")));
            await using Site site = await Site.Bare(app => Map(app, use), builder: builder);
            await AssertNearestHop(site);
        }
    }

    public static async Task AChainIsFollowedAsFarAsTheFrameworksListOrCount()
    {
        await Check(Listing("192.0.2.0", 24));
        await Check(Open(new(), 2));

        static async Task Check(ForwardedHeadersOptions options)
        {
            await using Site site = await Start(
                app => app.UseStatusCodePages().UseCors().Use((context, next) => next(context)).UseWhen(_ => true, branch => branch.UseForwardedHeaders(options)),
                add: builder => builder.Services.AddCors());
            Assert.Equal("200 200 429", await From(site, "203.0.113.1, 192.0.2.1", "203.0.113.2, 192.0.2.1", "198.51.100.1, 203.0.113.1, 192.0.2.2"));
        }
    }

    public static async Task AQuoteThatIsLeftOpenHidesNoHop()
    {
        await using Site site = await Start(app => app.UseForwardedHeaders(Listing("192.0.2.0", 24)));
        Assert.Equal("200 429 429", await From(site, "203.0.113.1", "\", 203.0.113.1", "2001:db8::1%\", 203.0.113.1, 192.0.2.1"));
    }

    public static async Task OurOwnSettingComesBeforeTheFrameworks()
    {
        await using Site nobody = await Start(app => app.UseForwardedHeaders(Open(new(), null)), options => options.TrustedProxies = "");
        Assert.Equal("200 429", await From(nobody, "203.0.113.1", "203.0.113.2"));

        await using Site two = await Start(app => app.UseForwardedHeaders(Open(new(), 1)), options => options.ProxyCount = 2);
        Assert.Equal("200 200 429", await From(two, "203.0.113.1, 192.0.2.1", "203.0.113.2, 192.0.2.1", "198.51.100.1, 203.0.113.1, 192.0.2.1"));
    }

    public static async Task TheBuiltInMiddlewareFindsTheSameClient()
    {
        using var limiter = new Limiter("api", "1/hour", "memory://");
        await using Site site = await Site.Start(
            app => app.UseForwardedHeaders(Open(new(), null)).UseRateLimiter().Run(_ => Task.CompletedTask),
            add: builder => builder.Services.AddRateLimiter(options => options.UseSluicegateRefusals().GlobalLimiter = limiter.AsGlobalLimiter()));
        await AssertNearestHop(site);
    }

    private static async Task AssertNearestHop(Site site) => Assert.Equal(
        "200 200 429 429 429",
        await From(site, "203.0.113.1", "203.0.113.2", "198.51.100.1, 203.0.113.1", "127.0.0.1, 203.0.113.1", "x, 198.51.100.2, 203.0.113.1"));

    private static Task<string> From(Site site, params string[] chains) => site.Statuses([.. chains.Select(chain => $"/\n{Header}: {chain}")]);

    private static ForwardedHeadersOptions Listing(string network, int bits) =>
        new() { ForwardedHeaders = ForwardedHeaders.XForwardedFor, ForwardLimit = null, KnownNetworks = { new(IPAddress.Parse(network), bits) } };

    private static ForwardedHeadersOptions Open(ForwardedHeadersOptions options, int? limit)
    {
        (options.ForwardedHeaders, options.ForwardLimit) = (ForwardedHeaders.XForwardedFor, limit);
        options.KnownNetworks.Clear();
        options.KnownProxies.Clear();
        return options;
    }

    private static void Map(WebApplication app, Action<WebApplication> use)
    {
        use(app);
        app.UseSluicegate();
        app.MapGet("/", () => "");
    }

    private static Task<Site> Start(Action<WebApplication> use, Action<SluicegateOptions>? configure = null, Action<WebApplicationBuilder>? add = null) =>
        Site.Start(
            app => Map(app, use),
            options =>
            {
                options.Global = new("1/hour");
                configure?.Invoke(options);
            },
            add);
}
