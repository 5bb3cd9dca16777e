using System.Security.Claims;
using Microsoft.AspNetCore.Authentication;
using Microsoft.Extensions.DependencyInjection;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>The key of a request's user. Its prefix keeps it from being an address, and a name from being an id.</summary>
internal static class UserKey
{
    public static async ValueTask<string?> Of(HttpContext context)
    {
        foreach (ClaimsIdentity identity in context.User.Identities.Where(static it => it.IsAuthenticated))
        {
            if ((identity.FindFirst(ClaimTypes.NameIdentifier) ?? identity.FindFirst("sub"))?.Value is { Length: > 0 } id)
            {
                return $"user:{id}";
            }

            if (identity.Name is { Length: > 0 } name)
            {
                return $"name:{name}";
            }
        }

        if (await IsYetToBeAuthenticated(context))
        {
            RequestState.Of(context).Catalog!.Report(Omissions.NoAuthentication());
        }

        return null;
    }

    private static async ValueTask<bool> IsYetToBeAuthenticated(HttpContext context) =>
        context.Features.Get<IAuthenticationFeature>() is null
        && context.RequestServices.GetService<IAuthenticationSchemeProvider>() is { } schemes
        && await schemes.GetDefaultAuthenticateSchemeAsync() is not null;
}
