namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Mistakes in an application's set-up, each of which would otherwise leave a limit silently off or wrong.</summary>
internal static class Omissions
{
    // For the whole process, because metadata has no way to its application's services.
    private static volatile bool s_hasServices;

    public static void NoteServices() => s_hasServices = true;

    public static void RequireServices()
    {
        if (!s_hasServices)
        {
            throw NoServices();
        }
    }

    public static void RequireMiddleware(HttpContext context, bool needsEndpoint)
    {
        if (HasMissedMiddleware(context, needsEndpoint))
        {
            throw MissedMiddleware(context);
        }
    }

    public static bool HasMissedMiddleware(HttpContext context, bool needsEndpoint)
    {
        Endpoint? endpoint = context.GetEndpoint();
        RequestState? state = context.Features.Get<RequestState>();
        bool isApplied = needsEndpoint ? endpoint is not null && state?.Cleared == endpoint : state is { HasPassedGlobal: true };
        return !isApplied && !Uncounted.IsForErrorPage(context);
    }

    public static InvalidOperationException MissedMiddleware(HttpContext context) =>
        new($"the endpoint \"{context.GetEndpoint()}\" has a limit that Sluicegate's middleware has not applied: call app.UseSluicegate() after "
            + "app.UseRouting() and before app.UseEndpoints(), and short-circuit only an endpoint that has DisableSluicegate()");

    public static InvalidOperationException NoServices() =>
        new("Sluicegate's services are missing: call builder.Services.AddSluicegate(), and then app.UseSluicegate()");

    public static InvalidOperationException NoClientKey() =>
        new("a limiter has no key, and finding the client's takes Sluicegate's services: call builder.Services.AddSluicegate()");

    public static InvalidOperationException NoMiddleware() =>
        new("the application has limits, but not Sluicegate's middleware: call app.UseSluicegate()");

    public static InvalidOperationException NoAuthentication() =>
        new("a limit is per user, but the request has not been authenticated yet: call app.UseSluicegate() after app.UseAuthentication()");
}
