package embedded

import (
	"context"

	"google.golang.org/grpc"
)

// endCallsWith cancels the frontend's calls when running ends. Workers' long
// polls would otherwise hold up every stop for a second.
func endCallsWith(running context.Context) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(running, cancel)()
		return handle(ctx, request)
	}
}
