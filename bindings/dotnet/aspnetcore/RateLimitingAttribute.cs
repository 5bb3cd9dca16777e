using System.Diagnostics.CodeAnalysis;
using Microsoft.AspNetCore.Mvc.Filters;
using Microsoft.AspNetCore.Routing;
using Sluicegate.AspNetCore.Pipeline;

namespace Sluicegate.AspNetCore;

/// <summary>
/// Limits each endpoint of a controller, or one action, page or handler, for each user, or for each address where there is no
/// user. An action's attribute overrides its controller's.
/// </summary>
/// <remarks>
/// An endpoint is an action or a page, whichever route or method led to it. For a minimal API it is the template and its methods,
/// with HEAD as GET. The attribute does nothing on a page's handler or a hub's method, which are not endpoints.
/// </remarks>
[AttributeUsage(AttributeTargets.Class | AttributeTargets.Method)]
[SuppressMessage("Design", "CA1019", Justification = "A count is kept as its rule text.")]
public sealed class RateLimitingAttribute : Attribute, IAuthorizationFilter, ISuppressMatchingMetadata
{
    /// <summary>For use with <see cref="Policy"/> or <see cref="Exempt"/>.</summary>
    public RateLimitingAttribute() { }

    /// <summary>Allows that many requests a minute.</summary>
    public RateLimitingAttribute(int perMinute) => Rules = Declaration.PerMinute(perMinute);

    /// <summary>Applies rule text, such as <c>10/s; 1000/day</c>.</summary>
    public RateLimitingAttribute(string rules) => Rules = rules;

    /// <summary>The rule text, if it has any.</summary>
    public string? Rules { get; }

    /// <summary>One of <see cref="SluicegateOptions.Policies"/>, in place of rules. It counts as that policy says.</summary>
    public string? Policy { get; set; }

    /// <summary>The <c>detail</c> of a refusal.</summary>
    public string? Message { get; set; }

    /// <summary>Lifts every limit, the global one too.</summary>
    public bool Exempt { get; set; }

    // Without AddSluicegate, this is the only code of ours that routing runs for an attribute on a minimal API's handler.
    bool ISuppressMatchingMetadata.SuppressMatching
    {
        get
        {
            Omissions.RequireServices();
            return false;
        }
    }

    // MVC can also run without endpoint routing, where nothing else would notice the attribute.
    void IAuthorizationFilter.OnAuthorization(AuthorizationFilterContext context)
    {
        if (!Exempt)
        {
            Omissions.RequireMiddleware(context.HttpContext, needsEndpoint: true);
        }
    }
}
