using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Routing;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.DependencyInjection.Extensions;
using Microsoft.Extensions.Diagnostics.HealthChecks;
using Microsoft.Extensions.Options;
using Sluicegate.AspNetCore.Pipeline;

namespace Sluicegate.AspNetCore;

/// <summary>Puts Sluicegate into an application.</summary>
public static class SluicegateExtensions
{
    /// <summary>Adds the middleware's services and the <see cref="Store"/>, and sends the library's warnings to the log.</summary>
    public static IServiceCollection AddSluicegate(this IServiceCollection services, Action<SluicegateOptions>? configure = null)
    {
        ArgumentNullException.ThrowIfNull(services);
        Omissions.NoteServices();
        services.AddOptions().AddLogging().AddMetrics();
        services.TryAddSingleton<LogRelay>();
        services.TryAddSingleton(provider => new Store(provider.GetRequiredService<IOptions<SluicegateOptions>>().Value.Store));
        services.TryAddSingleton<Metrics>();
        services.TryAddSingleton<LiveCatalog>();
        if (!services.Any(static service => !service.IsKeyedService && service.ImplementationType == typeof(StartUp)))
        {
            // Ahead of the filter that ASPNETCORE_FORWARDEDHEADERS_ENABLED turns on.
            services.Insert(0, ServiceDescriptor.Singleton<IStartupFilter, StartUp>());
        }

        services.TryAddEnumerable(ServiceDescriptor.Singleton<MatcherPolicy, EndpointGuard>());
        return configure is null ? services : services.Configure(configure);
    }

    /// <summary>The same, with options from a section of configuration, and then from code.</summary>
    /// <remarks>
    /// A missing section or an unknown setting stops the application from starting. When the configuration changes, the options are
    /// made again, and <paramref name="configure"/> runs again. Invalid ones are logged, and leave the last good ones in force.
    /// So make your own limiters outside <paramref name="configure"/>. A change that the middleware's order doesn't allow, such as
    /// <c>PerUser</c> before authentication, logs an error and fails no request: those users count by address, and a short-circuited
    /// endpoint stays unlimited.
    /// </remarks>
    public static IServiceCollection AddSluicegate(
        this IServiceCollection services, IConfiguration configuration, Action<SluicegateOptions>? configure = null)
    {
        ArgumentNullException.ThrowIfNull(configuration);
        services.AddSingleton<IOptionsChangeTokenSource<SluicegateOptions>>(new ConfigurationChangeTokenSource<SluicegateOptions>(configuration));
        return services.Configure<SluicegateOptions>(options => Configuration.Bind(configuration, options)).AddSluicegate(configure);
    }

    /// <summary>Applies the limits.</summary>
    /// <remarks>
    /// <para>It goes after <c>UseForwardedHeaders</c>, <c>UseStaticFiles</c>, <c>UseRouting</c>, <c>UseCors</c> and
    /// <c>UseAuthentication</c>, if you call those, and before <c>UseEndpoints</c>. A request throws
    /// <see cref="InvalidOperationException"/> if it reaches a limited endpoint without this middleware, or a per-user limit before
    /// authentication.</para>
    /// <para>A request that the exception handler or the status-code pages run again counts once, and never towards the error
    /// page's own limit. Slots are freed when the endpoint returns or the client hangs up, so pass <c>RequestAborted</c> to long
    /// work.</para>
    /// </remarks>
    public static IApplicationBuilder UseSluicegate(this IApplicationBuilder app)
    {
        ArgumentNullException.ThrowIfNull(app);
        LiveCatalog catalog = app.ApplicationServices.GetService<LiveCatalog>() ?? throw Omissions.NoServices();
        catalog.HasMiddleware = true;
        return app.Use(next => new Middleware(next, catalog).InvokeAsync);
    }

    /// <summary>Adds a check that the store of <c>AddSluicegate</c> answers.</summary>
    /// <param name="builder">The health checks.</param>
    /// <param name="name">The check's name.</param>
    /// <param name="failureStatus">Degraded by default, since the failure policy goes on answering.</param>
    /// <param name="tags">The check's tags.</param>
    public static IHealthChecksBuilder AddSluicegate(
        this IHealthChecksBuilder builder, string name = "sluicegate", HealthStatus failureStatus = HealthStatus.Degraded,
        IEnumerable<string>? tags = null) => builder.AddCheck<StoreHealthCheck>(name, failureStatus, tags ?? []);

    /// <summary>The decision of the request's rate limits, or null if it met none.</summary>
    public static Decision? GetSluicegateDecision(this HttpContext context)
    {
        ArgumentNullException.ThrowIfNull(context);
        return context.Features.Get<RequestState>()?.Decision;
    }

    /// <summary>What each shadow limiter that the request has met so far would have done with it. It is empty if there was none.</summary>
    public static IReadOnlyList<ShadowResult> GetSluicegateShadowResults(this HttpContext context)
    {
        ArgumentNullException.ThrowIfNull(context);
        return context.Features.Get<RequestState>()?.ShadowResults ?? [];
    }

    /// <summary>Says that the attempt failed, whatever the response's status. Call it before the response starts.</summary>
    /// <remarks>It stands for a status of 400, and <see cref="PolicySettings.CountIf"/> is not asked.</remarks>
    public static void MarkFailed(this HttpContext context) => Mark(context, Counting.Failed);

    /// <summary>Says that the attempt succeeded, whatever the response's status. Call it before the response starts.</summary>
    /// <remarks>It stands for a status of 200, and <see cref="PolicySettings.CountIf"/> is not asked.</remarks>
    public static void MarkSucceeded(this HttpContext context) => Mark(context, Counting.Succeeded);

    private static void Mark(HttpContext context, int status)
    {
        ArgumentNullException.ThrowIfNull(context);
        if (context.Features.Get<RequestState>() is RequestState state)
        {
            state.MarkedStatus = status;
        }
    }
}
