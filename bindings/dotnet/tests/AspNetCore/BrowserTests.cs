using System.Reflection;
using System.Reflection.Emit;
using Microsoft.Extensions.FileProviders;
using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class BrowserTests
{
    public const string Preflight = $"{Origin}\nAccess-Control-Request-Method: GET";
    private const string Origin = "\nOrigin: https://shop.example";

    public static async Task APreflightMeetsNoLimitAndNoFunction()
    {
        int calls = 0;
        await using Site site = await Site.Limited(
            app => app.Map("/", () => "").RequireSluicegate(0), options => (options.Global, options.Skip) = (new("0/hour"), _ => ++calls < 0));
        Assert.Equal(("200", 0), (await site.Statuses($"OPTIONS /{Preflight}"), calls));
        Assert.Equal("429 429", await site.Statuses("OPTIONS /", $"OPTIONS /{Preflight}\nCookie: a=b"));
    }

    public static async Task ARefusalAddsToTheHeadersThatCorsExposes()
    {
        using var limiter = new Limiter("api", "1/hour", "memory://");
        limiter.Consume("127.0.0.1");
        await using Site site = await Site.Start(
            app =>
            {
                app.UseCors(cors => cors.AllowAnyOrigin().WithExposedHeaders("X-Total", "retry-after")).UseSluicegate().UseRateLimiter();
                app.MapGet("/ours", () => "").RequireSluicegate(limiter);
                app.MapGet("/built-in", () => "").RequireRateLimiting("api");
            },
            add: builder => builder.Services.AddCors()
                .AddRateLimiter(options => options.UseSluicegateRefusals().AddPolicy("api", context => limiter.AsPartition(context))));
        foreach (string text in new[] { await site.Text($"/ours{Origin}"), await site.Text($"/built-in{Origin}") })
        {
            Assert.Contains("Access-Control-Allow-Origin: *\n", text);
            Assert.Contains("Access-Control-Expose-Headers: X-Total, retry-after, RateLimit-Policy, RateLimit\n", text);
        }
    }

    public static async Task StaticFilesMeetNoGlobalLimit()
    {
        // .NET 8 has no MapStaticAssets, so this stands in for the metadata of its endpoints.
        object asset = Activator.CreateInstance(AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Assets"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Assets").DefineType("Microsoft.AspNetCore.StaticAssets.StaticAssetDescriptor").CreateType())!;
        using var files = new PhysicalFileProvider(AppContext.BaseDirectory);
        using var closed = new Limiter("closed", "0/hour", "memory://");
        await using Site site = await Site.Start(
            app =>
            {
                app.UseStaticFiles(new StaticFileOptions { FileProvider = files }).UseSluicegate().UseRateLimiter();
                app.MapGet("/site.css", () => "").WithMetadata(asset);
                app.MapGet("/big.iso", () => "").WithMetadata(asset).RequireSluicegate(1);
            },
            options => options.Global = new(closed),
            builder => builder.Services.AddRateLimiter(options => options.GlobalLimiter = closed.AsGlobalLimiter()));
        Assert.Equal("200 200 200 429 429", await site.Statuses("/Sluicegate.Tests.deps.json", "/site.css", "/big.iso", "/big.iso", "/missing.css"));
    }
}
