package embedded

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/primitives/timestamp"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/searchattribute/sadefs"
	"go.temporal.io/server/schema/sqlite"
)

const (
	namespace = "default"
	retention = 30 * 24 * time.Hour
)

// prepareNamespace writes to the database before the server runs. Through the
// API, a change would take seconds to reach every service's cache.
func prepareNamespace(ctx context.Context, store *config.SQL, keywords []string) error {
	ns, err := sqlite.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = timestamp.DurationPtr(retention)
	if err := sqlite.CreateNamespaces(store, ns); err != nil {
		return err
	}
	if err := addKeywords(ctx, store, keywords); err != nil {
		return fmt.Errorf("add search attributes: %w", err)
	}
	return nil
}

func addKeywords(ctx context.Context, store *config.SQL, keywords []string) error {
	db, err := sql.NewSQLDB(sqlplugin.DbKindMain, store, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer db.Close()

	rows, err := db.SelectFromNamespace(ctx, sqlplugin.NamespaceFilter{Name: new(namespace)})
	if err != nil {
		return err
	}
	row, codec := rows[0], serialization.NewSerializer()
	detail, err := codec.NamespaceDetailFromBlob(persistence.NewDataBlob(row.Data, row.DataEncoding))
	if err != nil {
		return err
	}
	detail.Config.CustomSearchAttributeAliases, err = assignColumns(detail.Config.CustomSearchAttributeAliases, keywords)
	if err != nil {
		return err
	}
	blob, err := codec.NamespaceDetailToBlob(detail)
	if err != nil {
		return err
	}
	row.Data, row.DataEncoding = blob.Data, blob.EncodingType.String()
	_, err = db.UpdateNamespace(ctx, &row)
	return err
}

// assignColumns extends a map from visibility column to attribute name with the
// keywords that it lacks. No name moves, since rows were written under it.
func assignColumns(assigned map[string]string, keywords []string) (map[string]string, error) {
	names := map[string]string{}
	maps.Copy(names, assigned)

	types := sadefs.GetDBIndexSearchAttributes(nil).CustomSearchAttributes
	free := slices.DeleteFunc(slices.Sorted(maps.Keys(types)), func(column string) bool {
		return types[column] != enumspb.INDEXED_VALUE_TYPE_KEYWORD || names[column] != ""
	})
	for _, keyword := range keywords {
		switch {
		case slices.Contains(slices.Collect(maps.Values(names)), keyword):
		case keyword == "" || sadefs.IsReserved(keyword):
			return nil, fmt.Errorf("the name %q is reserved", keyword)
		case len(free) == 0:
			return nil, fmt.Errorf("no keyword column is left for %q", keyword)
		default:
			names[free[0]], free = keyword, free[1:]
		}
	}
	return names, nil
}
