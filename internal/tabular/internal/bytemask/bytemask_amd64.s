//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPREAD(c, x, y) \
	MOVL         $c, AX \
	VMOVD        AX, x  \
	VPBROADCASTB x, y

// MATCH stores which of the bytes in Y0 and Y1 equal those of y.
#define MATCH(y, field) \
	VPCMPEQB  y, Y0, Y2     \
	VPCMPEQB  y, Y1, Y3     \
	VPMOVMSKB Y2, AX        \
	VPMOVMSKB Y3, BX        \
	SHLQ      $32, BX       \
	ORQ       BX, AX        \
	MOVQ      AX, field(DI)

// func classifyAVX2(blocks []Block, text []byte, separator byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-49
	MOVQ         blocks_base+0(FP), DI
	MOVQ         blocks_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVBLZX      separator+48(FP), AX
	VMOVD        AX, X4
	VPBROADCASTB X4, Y4
	SPREAD(0x22, X5, Y5)
	SPREAD(0x0d, X6, Y6)
	SPREAD(0x0a, X7, Y7)
	JMP          next

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	MATCH(Y4, Block_Separators)
	MATCH(Y5, Block_Quotes)
	MATCH(Y6, Block_Returns)
	MATCH(Y7, Block_Feeds)
	ADDQ    $const_BlockBytes, SI
	ADDQ    $Block__size, DI

next:
	DECQ CX
	JGE  block
	VZEROUPPER
	RET
