using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.Extensions.DependencyInjection;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Connects the log, sees each request before any other middleware, and checks every endpoint's limits before the server listens.</summary>
internal sealed class StartUp : IStartupFilter
{
    public Action<IApplicationBuilder> Configure(Action<IApplicationBuilder> next) => app =>
    {
        app.ApplicationServices.GetRequiredService<LogRelay>();
        app.Use(First);
        next(app);
        app.ApplicationServices.GetRequiredService<LiveCatalog>().Start();
    };

    private static RequestDelegate First(RequestDelegate next)
    {
        var proxies = ProxySetting.Of(next);
        return context =>
        {
            Arrival.Note(context, proxies);
            if (context.Request.Headers.Origin.Count > 0)
            {
                // The CORS middleware replaces the exposed headers as the response starts. The first callback runs last.
                context.Response.OnStarting(static it => ((HttpContext)it).Features.Get<RequestState>()?.SendHeaders() ?? Task.CompletedTask, context);
            }

            return next(context);
        };
    }
}
