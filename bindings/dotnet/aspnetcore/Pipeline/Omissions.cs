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

    public static void RequireMiddleware(HttpContext context)
    {
        Endpoint? endpoint = context.GetEndpoint();
        if ((endpoint is null || context.Features.Get<RequestState>()?.Cleared != endpoint) && !Middleware.IsForErrorPage(context))
        {
            throw new InvalidOperationException(
                $"the endpoint \"{endpoint}\" has a limit that Sluicegate's middleware has not applied: call app.UseSluicegate() after "
                + "app.UseRouting(), and don't short-circuit the endpoint");
        }
    }

    public static InvalidOperationException NoServices() =>
        new("Sluicegate's services are missing: call builder.Services.AddSluicegate(), and then app.UseSluicegate()");

    public static InvalidOperationException NoMiddleware() =>
        new("the application has limits, but not Sluicegate's middleware: call app.UseSluicegate()");

    public static InvalidOperationException NoAuthentication() =>
        new("a limit is per user, but the request has not been authenticated yet: call app.UseSluicegate() after app.UseAuthentication()");
}
