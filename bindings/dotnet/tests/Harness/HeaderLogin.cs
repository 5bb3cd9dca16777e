using System.Security.Claims;
using Microsoft.AspNetCore.Authentication;

namespace Sluicegate.Tests;

/// <summary>Believes X-User, which is a claim's type and value: <c>sub=42</c>, or <c>name=ada</c>.</summary>
internal sealed class HeaderLogin : IAuthenticationHandler
{
    private HttpContext? _context;

    public static void Add(WebApplicationBuilder builder) => builder.Services.AddAuthenticationCore(options =>
    {
        options.AddScheme<HeaderLogin>("header", null);
        options.DefaultScheme = "header";
    });

    public Task InitializeAsync(AuthenticationScheme scheme, HttpContext context) => Task.FromResult(_context = context);

    public Task<AuthenticateResult> AuthenticateAsync() => Task.FromResult(
        _context!.Request.Headers["X-User"].ToString().Split('=') is [string type, string value]
            ? AuthenticateResult.Success(new(new(new ClaimsIdentity([new Claim(type, value)], "header", "name", null)), "header"))
            : AuthenticateResult.NoResult());

    public Task ChallengeAsync(AuthenticationProperties? properties) => Task.FromResult(_context!.Response.StatusCode = 401);

    public Task ForbidAsync(AuthenticationProperties? properties) => Task.FromResult(_context!.Response.StatusCode = 403);
}
