//go:build !purego

#include "textflag.h"

// MULTIPLY adds the products of one vector of a with the three vectors of b.
#define MULTIPLY(vector, s0, s1, s2) \
	VMOVUPD     vector, Y15        \
	VFMADD231PD Y15, Y12, s0       \
	VFMADD231PD Y15, Y13, s1       \
	VFMADD231PD Y15, Y14, s2

// STORE writes the totals of four accumulators to sums[j].
#define STORE(j, s0, s1, s2, s3) \
	VHADDPD    s1, s0, s0         \
	VHADDPD    s3, s2, s2         \
	VPERM2F128 $0x20, s2, s0, s1  \
	VPERM2F128 $0x31, s2, s0, s3  \
	VADDPD     s1, s3, s0         \
	VMOVUPD    s0, (j*32)(DX)

// func tileAVX2(a, b *float64, stride, length int, sums *[3][4]float64)
TEXT ·tileAVX2(SB), NOSPLIT, $0-40
	MOVQ a+0(FP), SI
	MOVQ b+8(FP), DI
	MOVQ stride+16(FP), R8
	MOVQ length+24(FP), CX
	MOVQ sums+32(FP), DX
	SHLQ $3, R8
	LEAQ (R8)(R8*2), R9
	VZEROALL

loop:
	VMOVUPD (DI), Y12
	VMOVUPD (DI)(R8*1), Y13
	VMOVUPD (DI)(R8*2), Y14
	MULTIPLY(0(SI), Y0, Y4, Y8)
	MULTIPLY(0(SI)(R8*1), Y1, Y5, Y9)
	MULTIPLY(0(SI)(R8*2), Y2, Y6, Y10)
	MULTIPLY(0(SI)(R9*1), Y3, Y7, Y11)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $4, CX
	JG      loop

	STORE(0, Y0, Y1, Y2, Y3)
	STORE(1, Y4, Y5, Y6, Y7)
	STORE(2, Y8, Y9, Y10, Y11)
	VZEROUPPER
	RET
