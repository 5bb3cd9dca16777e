using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class ShadowTests
{
    public static async Task NestedPoliciesAddToOneListThatTheRefusalHookSees(Store store)
    {
        using Limiter trial = new("trial", "1/hour", store, shadow: true), real = new("real", "2/hour", store);
        using var slots = new InFlightLimiter("slots", 0, store, shadow: true);
        await using Site site = await Site.Limited(
            app =>
            {
                app.MapGet("/", Describe).RequireSluicegate(new RequestPolicy { Limits = { new() { Limiter = trial }, new() { Limiter = real } } });
                app.MapGet("/exempt", Describe).DisableSluicegate();
            },
            options =>
            {
                options.Global = new() { Limits = { new() { Limiter = slots } } };
                options.OnRefused = (context, refusal) => context.Response.WriteAsync(Text(refusal.Decision, refusal.ShadowResults));
            });
        Assert.Contains("real [slots TooLarge, trial Ok]", await site.Text("/"));
        Assert.Contains("real [slots TooLarge, trial Limited]", await site.Text("/"));
        string refused = await site.Text("/");
        Assert.Contains("429\n", refused);
        Assert.Contains("real [slots TooLarge, trial Limited]", refused);
        Assert.Contains(" []", await site.Text("/exempt"));
    }

    public static async Task TheBuiltInMiddlewareGivesThemToo(Store store)
    {
        using Limiter global = new("global", "9/hour", store, shadow: true), own = new("own", "1/hour", store, shadow: true);
        await using Site site = await Site.Start(
            app =>
            {
                app.UseRateLimiter();
                app.MapGet("/", Describe).RequireRateLimiting("own");
            },
            add: builder => builder.Services.AddRateLimiter(options => options
                .AddPolicy("own", context => own.AsPartition(context))
                .GlobalLimiter = global.AsGlobalLimiter()));
        Assert.Contains("[global Ok, own Ok]", await site.Text("/"));
        Assert.Contains("[global Ok, own Limited]", await site.Text("/"));
    }

    private static string Describe(HttpContext context) => Text(context.GetSluicegateDecision(), context.GetSluicegateShadowResults());

    private static string Text(Decision? decision, IReadOnlyList<ShadowResult> results) =>
        $"{decision?.Limiter} [{string.Join(", ", results.Select(result => $"{result.Limiter} {result.Reason}"))}]";
}
