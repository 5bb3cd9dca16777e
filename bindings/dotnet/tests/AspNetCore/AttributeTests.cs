using System.Security.Claims;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Hosting.Internal;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class AttributeTests
{
    public static async Task AnActionIsOneEndpointHoweverItIsReached()
    {
        await using Site site = await Start();
        Assert.Equal(
            "200 429 429 429 429 429 429",
            await site.Statuses("/orders/1", "/orders/2", "/ORDERS/1", "/orders/1/", "/orders/1?a=b", "HEAD /orders/1", "/purchases/1"));
        Assert.Equal("200 429", await site.Statuses("POST /orders/1", "POST /orders/1"));

        site.Services.GetRequiredService<Store>().Advance(TimeSpan.FromSeconds(59));
        Assert.Contains("Retry-After: 1\n", await site.Text("/orders/1"));
        site.Services.GetRequiredService<Store>().Advance(TimeSpan.FromSeconds(1));
        Assert.Contains("RateLimit-Policy: \"Orders.Read\";", await site.Text("/orders/1"));
    }

    public static async Task ConventionallyRoutedActionsCountApart()
    {
        await using Site site = await Start();
        Assert.Equal("200 429 429 429 429", await site.Statuses("/", "/home", "/HOME/index/7", "/old/home/index", "/fallback/x"));
        Assert.Equal("200 200 429 429", await site.Statuses("/home/edit", "POST /home/edit", "/home/edit/1", "POST /home/edit/1"));
    }

    public static async Task APerRouteLimitTellsConventionalActionsApart()
    {
        await using Site site = await Start(options => options.Global = new("1/hour") { PerRoute = true });
        Assert.Equal("200 200 429", await site.Statuses("/plain/one", "/plain/two", "POST /PLAIN/one/3"));
    }

    public static async Task AnActionOverridesItsControllerAndAnyConvention()
    {
        await using Site site = await Site.Limited(app => app.MapControllers().RequireSluicegate(0), add: AddControllers);
        Assert.Equal("200 200", await site.Statuses("/orders/search", "/orders/search"));
        Assert.Contains("\"detail\":\"请求过于频繁！\"", await site.Text("/orders/search"));
        site.Services.GetRequiredService<Store>().Advance(TimeSpan.FromMinutes(1));
        Assert.Equal("200 429", await site.Statuses("/orders/search", "/orders/search"));
    }

    public static async Task AnExemptActionHasNoLimitAtAll()
    {
        await using Site site = await Start(options => options.Global = new("0/hour"));
        Assert.Equal("200 200 429", await site.Statuses("/orders/count", "/orders/count", "/orders/1"));
    }

    public static async Task UsersCountApartAndCannotPassForAnAddress()
    {
        await using Site site = await Start();
        string[] requests =
            ["/ as sub=127.0.0.1", "/ as name=127.0.0.1", "/ as sub=ada", $"/ as {ClaimTypes.NameIdentifier}=7", "/"];
        Assert.Equal("200 200 200 200 200", await site.Statuses(requests));
        Assert.Equal("429 429 429 429 429", await site.Statuses(requests));
    }

    public static async Task OnlyServersOfOneApplicationCountTogether(string url)
    {
        Task<Site> Named(string application, string environment) => Start(
            options => options.Store = url,
            builder => builder.Services.AddSingleton<IHostEnvironment>(new HostingEnvironment { ApplicationName = application, EnvironmentName = environment }));

        await using Site shop = await Named("Shop", "Production"), twin = await Named("Shop", "Production");
        await using Site trial = await Named("Shop", "Staging"), blog = await Named("Blog", "Production");
        await using Site renamed = await Start(options => (options.Store, options.Application) = (url, "Shop/Production"));
        Assert.Equal(("200", "429", "429"), (await shop.Statuses("/"), await twin.Statuses("/"), await renamed.Statuses("/")));
        Assert.Equal(("200", "200"), (await trial.Statuses("/"), await blog.Statuses("/")));
    }

    internal static void AddControllers(WebApplicationBuilder builder) => builder.Services.AddControllers();

    private static Task<Site> Start(Action<SluicegateOptions>? configure = null, Action<WebApplicationBuilder>? add = null) => Site.Limited(
        app =>
        {
            app.MapDefaultControllerRoute();
            app.MapControllerRoute("old", "old/{controller}/{action}");
            app.MapFallbackToController("fallback/{*rest}", "Index", "Home");
        },
        configure,
        builder =>
        {
            AddControllers(builder);
            HeaderLogin.Add(builder);
            add?.Invoke(builder);
        });
}
