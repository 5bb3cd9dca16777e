using Microsoft.AspNetCore.Mvc.Abstractions;
using Microsoft.AspNetCore.Mvc.Controllers;
using Microsoft.AspNetCore.Mvc.RazorPages;
using Microsoft.AspNetCore.Routing;
using Microsoft.AspNetCore.Routing.Patterns;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>What an endpoint is counted under. All of it comes from the code, and none from a URL.</summary>
internal static class EndpointNames
{
    /// <summary>The template; empty for what is not a route, such as routing's own 405.</summary>
    public static string Route(Endpoint endpoint)
    {
        if (endpoint is not RouteEndpoint { RoutePattern: RoutePattern pattern })
        {
            return endpoint.Metadata.GetMetadata<ActionDescriptor>() is null ? "" : Scope(endpoint).Label;
        }

        // Conventionally routed actions share a template, and differ in the values that it must have.
        string[] values = [.. pattern.Parameters.Select(it => pattern.RequiredValues.GetValueOrDefault(it.Name)).OfType<string>()];
        string template = $"/{(pattern.RawText ?? endpoint.DisplayName)?.TrimStart('/')}";
        return values.Length == 0 ? template : $"{template} {string.Join('.', values)}";
    }

    /// <summary>An action or a page is one endpoint, however many routes lead to it.</summary>
    public static Scope Scope(Endpoint endpoint)
    {
        switch (endpoint.Metadata.GetMetadata<ActionDescriptor>())
        {
            case ControllerActionDescriptor action:
                return new($"{action.ControllerName}.{action.ActionName}", $"{action.ControllerTypeInfo} {action.MethodInfo}");
            case PageActionDescriptor page:
                return new(page.ViewEnginePath, page.RelativePath);
        }

        IEnumerable<string> methods = (endpoint.Metadata.GetMetadata<IHttpMethodMetadata>()?.HttpMethods ?? [])
            .Select(static method => HttpMethods.IsHead(method) ? HttpMethods.Get : method).Distinct().Order(StringComparer.Ordinal);
        string route = endpoint is RouteEndpoint ? Route(endpoint) : endpoint.DisplayName ?? "";
        string label = $"{string.Join(',', methods)} {route}".TrimStart();
        return new(label, string.Join(' ', [label, .. endpoint.Metadata.GetMetadata<IHostMetadata>()?.Hosts ?? []]));
    }
}
