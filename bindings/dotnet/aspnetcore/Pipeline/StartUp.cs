using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Routing;
using Microsoft.Extensions.DependencyInjection;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Connects the log, and checks every endpoint's limits before the server listens.</summary>
internal sealed class StartUp : IStartupFilter
{
    public Action<IApplicationBuilder> Configure(Action<IApplicationBuilder> next) => app =>
    {
        app.ApplicationServices.GetRequiredService<LogRelay>();
        next(app);

        Catalog catalog = app.ApplicationServices.GetRequiredService<Catalog>();
        IEnumerable<Endpoint?> endpoints = app.ApplicationServices.GetService<EndpointDataSource>()?.Endpoints ?? [];
        Plan[] plans = [.. endpoints.Append(null).Select(catalog.For)];
        if (!catalog.HasMiddleware && Array.Exists(plans, static plan => plan.IsLimited))
        {
            throw Omissions.NoMiddleware();
        }
    };
}
